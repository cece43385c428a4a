rule diagnostics:
    """Step 5: the sampler's diagnostics."""
    input:
        figures("draw_diagnostics", MODELS),


rule diagnose_fit:
    """A verdict on each diagnostic."""
    input:
        when_changed("diagnose_fit"),
        record("fit_model", "{model}"),
    output:
        record("diagnose_fit", "{model}"),
    log:
        log_of("diagnose_fit", "{model}"),
    group:
        "fit"
    resources:
        mem_mb=memory_for("diagnose_fit"),
        runtime=minutes_for("diagnose_fit"),
    run:
        flow.run("diagnose_fit", wildcards)


rule draw_diagnostics:
    """Traces, ranks and autocorrelations."""
    input:
        when_changed("draw_diagnostics"),
        record("diagnose_fit", "{model}"),
    output:
        record("draw_diagnostics", "{model}"),
    log:
        log_of("draw_diagnostics", "{model}"),
    group:
        "fit"
    resources:
        mem_mb=memory_for("draw_diagnostics"),
        runtime=minutes_for("draw_diagnostics"),
    run:
        flow.run("draw_diagnostics", wildcards)
