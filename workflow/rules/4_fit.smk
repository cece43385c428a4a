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


rule store_posterior:
    """The draws, for ArviZ."""
    input:
        when_changed("store_posterior"),
        record("fit_model", "{model}"),
        # Only for the order: a cluster job asks for a core for each step that could run at once.
        record("diagnose_fit", "{model}"),
    output:
        record("store_posterior", "{model}"),
        model_file("posterior.nc"),
    log:
        log_of("store_posterior", "{model}"),
    group:
        "fit"
    resources:
        mem_mb=memory_for("store_posterior"),
        runtime=minutes_for("store_posterior"),
    run:
        flow.run("store_posterior", wildcards)


rule arviz:
    """Each fit with its log-likelihoods, replicates and data, on demand."""
    input:
        for_all(model_file("arviz.nc")),


rule export_draws:
    """A file on which ArviZ's `loo` and predictive plots work."""
    input:
        when_changed("export_draws"),
        record("fit_model", "{model}"),
    output:
        record("export_draws", "{model}"),
        model_file("arviz.nc"),
    log:
        log_of("export_draws", "{model}"),
    threads: threads_for("export_draws")
    resources:
        mem_mb=memory_for("export_draws"),
        runtime=minutes_for("export_draws"),
    run:
        flow.run("export_draws", wildcards, threads)
