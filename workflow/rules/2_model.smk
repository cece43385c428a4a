rule priors:
    """Step 2: likelihood and priors."""
    input:
        for_all(model_file("model.txt")),


rule specify_model:
    """The model as maths, with the priors that are really used."""
    input:
        when_changed("specify_model"),
    output:
        record("specify_model", "{model}"),
        reported_table("model.txt", "2_model"),
    log:
        log_of("specify_model", "{model}"),
    localrule: True
    resources:
        mem_mb=memory_for("specify_model"),
    run:
        flow.run("specify_model", wildcards)
