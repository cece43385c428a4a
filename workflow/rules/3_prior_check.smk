rule prior_check:
    """Step 3: simulated data."""
    input:
        figures("draw_prior_check", MODELS),


rule simulate_prior:
    """Outcomes and curves from the priors and from their alternatives."""
    input:
        when_changed("simulate_prior"),
        program,
    output:
        record("simulate_prior", "{model}"),
    log:
        log_of("simulate_prior", "{model}"),
    group:
        "prior"
    resources:
        mem_mb=memory_for("simulate_prior"),
        runtime=minutes_for("simulate_prior"),
    run:
        flow.run("simulate_prior", wildcards)


rule recover_parameters:
    """A fit to data simulated from known parameters."""
    input:
        when_changed("recover_parameters"),
        program,
    output:
        record("recover_parameters", "{model}"),
    log:
        log_of("recover_parameters", "{model}"),
    group:
        "prior"
    threads: threads_for("recover_parameters")
    resources:
        mem_mb=memory_for("recover_parameters"),
        runtime=minutes_for("recover_parameters"),
    run:
        flow.run("recover_parameters", wildcards, threads)


rule draw_prior_check:
    """Prior simulations and recovery."""
    input:
        when_changed("draw_prior_check"),
        record("simulate_prior", "{model}"),
        record("recover_parameters", "{model}"),
    output:
        record("draw_prior_check", "{model}"),
    log:
        log_of("draw_prior_check", "{model}"),
    group:
        "prior"
    resources:
        mem_mb=memory_for("draw_prior_check"),
        runtime=minutes_for("draw_prior_check"),
    run:
        flow.run("draw_prior_check", wildcards)


rule calibration:
    """Simulation-based calibration, on demand."""
    input:
        "results/calibration.html",
        figures("write_calibration"),


rule simulate_ranks:
    """One batch of simulations and fits."""
    input:
        when_changed("simulate_ranks"),
        program,
    output:
        record("simulate_ranks", "{model}/{batch}"),
    log:
        log_of("simulate_ranks", "{model}/{batch}"),
    resources:
        mem_mb=memory_for("simulate_ranks"),
        runtime=minutes_for("simulate_ranks"),
    run:
        flow.run("simulate_ranks", wildcards)


rule write_calibration:
    """ECDF bands and a verdict for each model."""
    input:
        when_changed("write_calibration"),
        expand(record("simulate_ranks", "{model}/{batch}"), model=MODELS, batch=BATCHES),
    output:
        record("write_calibration"),
        "results/calibration.html",
        "results/calibration.json",
    log:
        log_of("write_calibration"),
    localrule: True
    resources:
        mem_mb=memory_for("write_calibration"),
    run:
        flow.run("write_calibration", wildcards)
