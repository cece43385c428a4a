rule question:
    """Step 1: the data."""
    input:
        "results/data.csv",
        figures("draw_question"),


rule describe_data:
    """How each column was read, and which rows were lost."""
    input:
        when_changed("describe_data"),
    output:
        record("describe_data"),
        report(
            "results/data.csv",
            category="1 question",
            labels={"model": "all", "figure": "data.csv"},
        ),
    log:
        log_of("describe_data"),
    localrule: True
    resources:
        mem_mb=memory_for("describe_data"),
    run:
        flow.run("describe_data", wildcards)


rule draw_question:
    """Each variable, and the outcome against each predictor."""
    input:
        when_changed("draw_question"),
    output:
        record("draw_question"),
    log:
        log_of("draw_question"),
    localrule: True
    resources:
        mem_mb=memory_for("draw_question"),
    run:
        flow.run("draw_question", wildcards)
