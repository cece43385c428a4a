rule predictive_check:
    """Step 7: predictions."""
    input:
        figures("draw_predictive_check", MODELS),
        predictions,


rule score_rows:
    """Leave-one-out predictions, with exact refits where they are needed."""
    input:
        when_changed("score_rows"),
        record("fit_model", "{model}"),
    output:
        record("score_rows", "{model}"),
    log:
        log_of("score_rows", "{model}"),
    group:
        "fit"
    threads: threads_for("score_rows")
    resources:
        mem_mb=memory_for("score_rows"),
        runtime=minutes_for("score_rows"),
    run:
        flow.run("score_rows", wildcards, threads)


rule check_predictions:
    """Replicates and residuals against the data."""
    input:
        when_changed("check_predictions"),
        record("fit_model", "{model}"),
        record("score_rows", "{model}"),
    output:
        record("check_predictions", "{model}"),
    log:
        log_of("check_predictions", "{model}"),
    group:
        "fit"
    threads: threads_for("check_predictions")
    resources:
        mem_mb=memory_for("check_predictions"),
        runtime=minutes_for("check_predictions"),
    run:
        flow.run("check_predictions", wildcards, threads)


rule draw_predictive_check:
    """Replicates, predictive bands and residuals."""
    input:
        when_changed("draw_predictive_check"),
        record("check_predictions", "{model}"),
        record("summarise_posterior", "{model}"),
    output:
        record("draw_predictive_check", "{model}"),
    log:
        log_of("draw_predictive_check", "{model}"),
    group:
        "fit"
    resources:
        mem_mb=memory_for("draw_predictive_check"),
        runtime=minutes_for("draw_predictive_check"),
    run:
        flow.run("draw_predictive_check", wildcards)


rule predict_rows:
    """The rows of `predict`, with no refit."""
    input:
        when_changed("predict_rows"),
        record("fit_model", "{model}"),
    output:
        record("predict_rows", "{model}"),
        reported_table("predictions.csv", "7_predictive_check"),
    log:
        log_of("predict_rows", "{model}"),
    group:
        "fit"
    threads: threads_for("predict_rows")
    resources:
        mem_mb=memory_for("predict_rows"),
        runtime=minutes_for("predict_rows"),
    run:
        flow.run("predict_rows", wildcards, threads)
