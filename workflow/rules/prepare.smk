checkpoint prepare:
    """Read the table, choose the shared rows, check every model, and fingerprint every job."""
    input:
        sources,
    output:
        str(RESULTS.plan),
        record("prepare"),
    log:
        log_of("prepare"),
    retries: 0
    localrule: True
    run:
        flow.run("prepare", wildcards)


rule compile_program:
    """Once per machine, and never on a compute node."""
    input:
        when_changed("compile_program"),
    output:
        record("compile_program", "{program}"),
    log:
        log_of("compile_program", "{program}"),
    priority: 2
    localrule: True
    resources:
        mem_mb=3000,
    run:
        flow.run("compile_program", wildcards)
