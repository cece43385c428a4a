rule fit:
    """Step 4: the fits."""
    input:
        for_all(model_file("posterior.nc")),


rule fit_model:
    """NUTS, tried again if the diagnostics are poor."""
    input:
        when_changed("fit_model"),
        program,
    output:
        record("fit_model", "{model}"),
        model_file("posterior.nc"),
    log:
        log_of("fit_model", "{model}"),
    priority: 1
    group:
        "fit"
    threads: threads_for("fit_model")
    resources:
        mem_mb=memory_for("fit_model"),
        runtime=minutes_for("fit_model"),
    run:
        flow.run("fit_model", wildcards, threads)
