rule report:
    """The report and everything in it."""
    input:
        everything,


rule write_report:
    """Succeeds even where a fit has failed, so that the user can read why."""
    input:
        when_changed("write_report"),
        expand(
            record("{task}"),
            task=["describe_data", "draw_question", "compare_models", "draw_comparison"],
        ),
        records("specify_model", "simulate_prior", "recover_parameters", "draw_prior_check"),
        records("diagnose_fit", "draw_diagnostics", "summarise_posterior", "draw_posterior"),
        records("check_predictions", "draw_predictive_check"),
        planned("answer_shared", "asked_again"),
        predictions,
    output:
        record("write_report"),
        report(str(RESULTS.report), category="Report", labels={"file": "report.html"}),
        "results/findings.json",
    log:
        log_of("write_report"),
    localrule: True
    resources:
        mem_mb=memory_for("write_report"),
    run:
        flow.run("write_report", wildcards)


rule verdict:
    """Fails the run, now and on every rerun, while any fit has failed."""
    input:
        when_changed("verdict"),
        record("write_report"),
    output:
        record("verdict"),
    log:
        log_of("verdict"),
    retries: 0
    localrule: True
    run:
        flow.run("verdict", wildcards)
