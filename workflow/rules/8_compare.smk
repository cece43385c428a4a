rule compare:
    """Step 8: the comparison."""
    input:
        "results/comparison.csv",
        figures("draw_comparison"),


rule fit_shared:
    """A second fit, for a model that has more rows of its own than the candidates share."""
    input:
        when_changed("fit_shared"),
        program,
    output:
        record("fit_shared", "{model}"),
    log:
        log_of("fit_shared", "{model}"),
    group:
        "shared"
    threads: threads_for("fit_shared")
    resources:
        mem_mb=memory_for("fit_shared"),
        runtime=minutes_for("fit_shared"),
    run:
        flow.run("fit_shared", wildcards, threads)


rule score_shared:
    """Leave-one-out scores of that fit."""
    input:
        when_changed("score_shared"),
        record("fit_shared", "{model}"),
    output:
        record("score_shared", "{model}"),
    log:
        log_of("score_shared", "{model}"),
    group:
        "shared"
    threads: threads_for("score_shared")
    resources:
        mem_mb=memory_for("score_shared"),
        runtime=minutes_for("score_shared"),
    run:
        flow.run("score_shared", wildcards, threads)


rule answer_shared:
    """The model's line in the table of candidates, where its rows or questions there are not its own."""
    input:
        when_changed("answer_shared"),
        compared_fit,
    output:
        record("answer_shared", "{model}"),
    log:
        log_of("answer_shared", "{model}"),
    group:
        "shared"
    threads: threads_for("answer_shared")
    resources:
        mem_mb=memory_for("answer_shared"),
        runtime=minutes_for("answer_shared"),
    run:
        flow.run("answer_shared", wildcards, threads)


checkpoint choose_validation:
    """If one candidate needs K-fold cross-validation, all get it."""
    input:
        when_changed("choose_validation"),
        records("score_rows"),
        planned("score_shared", "refitted"),
    output:
        record("choose_validation"),
        "results/work/cross_validated.txt",
    log:
        log_of("choose_validation"),
    localrule: True
    run:
        flow.run("choose_validation", wildcards)


rule cross_validate:
    """Refits without each fold of rows or groups."""
    input:
        when_changed("cross_validate"),
        record("fit_model", "{model}"),
    output:
        record("cross_validate", "{model}"),
    log:
        log_of("cross_validate", "{model}"),
    threads: threads_for("cross_validate")
    resources:
        mem_mb=memory_for("cross_validate"),
        runtime=minutes_for("cross_validate"),
    run:
        flow.run("cross_validate", wildcards, threads)


rule compare_models:
    """LOO, WAIC, K-fold and stacking weights."""
    input:
        when_changed("compare_models"),
        records("score_rows"),
        planned("score_shared", "refitted"),
        cross_validations,
    output:
        record("compare_models"),
        report(
            "results/comparison.csv",
            category="8 compare",
            labels={"model": "all", "figure": "comparison.csv"},
        ),
    log:
        log_of("compare_models"),
    localrule: True
    resources:
        mem_mb=memory_for("compare_models"),
    run:
        flow.run("compare_models", wildcards)


rule draw_comparison:
    """Differences in elpd, and Pareto k."""
    input:
        when_changed("draw_comparison"),
        record("compare_models"),
    output:
        record("draw_comparison"),
    log:
        log_of("draw_comparison"),
    localrule: True
    resources:
        mem_mb=memory_for("draw_comparison"),
    run:
        flow.run("draw_comparison", wildcards)
