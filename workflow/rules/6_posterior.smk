rule posterior:
    """Step 6: the posterior."""
    input:
        for_all(model_file("summary.csv"), model_file("effects.csv")),
        figures("draw_posterior", MODELS),


rule summarise_posterior:
    """Parameters, effects, curves, and their sensitivity to the priors."""
    input:
        when_changed("summarise_posterior"),
        record("fit_model", "{model}"),
    output:
        record("summarise_posterior", "{model}"),
        reported_table("summary.csv", "6_posterior"),
        reported_table("effects.csv", "6_posterior"),
    log:
        log_of("summarise_posterior", "{model}"),
    group:
        "fit"
    threads: threads_for("summarise_posterior")
    resources:
        mem_mb=memory_for("summarise_posterior"),
        runtime=minutes_for("summarise_posterior"),
    run:
        flow.run("summarise_posterior", wildcards, threads)


rule draw_posterior:
    """Histograms, curves, effects and groups."""
    input:
        when_changed("draw_posterior"),
        record("summarise_posterior", "{model}"),
    output:
        record("draw_posterior", "{model}"),
    log:
        log_of("draw_posterior", "{model}"),
    group:
        "fit"
    resources:
        mem_mb=memory_for("draw_posterior"),
        runtime=minutes_for("draw_posterior"),
    run:
        flow.run("draw_posterior", wildcards)


rule sensitivity:
    """Refits under other priors and rows, on demand."""
    input:
        "results/sensitivity.html",
        figures("write_sensitivity"),


rule refit_alternatives:
    """One model under each alternative."""
    input:
        when_changed("refit_alternatives"),
        record("fit_model", "{model}"),
        compared_fit,
    output:
        record("refit_alternatives", "{model}"),
    log:
        log_of("refit_alternatives", "{model}"),
    threads: threads_for("refit_alternatives")
    resources:
        mem_mb=memory_for("refit_alternatives"),
        runtime=minutes_for("refit_alternatives"),
    run:
        flow.run("refit_alternatives", wildcards, threads)


rule write_sensitivity:
    """How the answers move."""
    input:
        when_changed("write_sensitivity"),
        records("refit_alternatives"),
    output:
        record("write_sensitivity"),
        "results/sensitivity.html",
        "results/sensitivity.csv",
    log:
        log_of("write_sensitivity"),
    localrule: True
    resources:
        mem_mb=memory_for("write_sensitivity"),
    run:
        flow.run("write_sensitivity", wildcards)
