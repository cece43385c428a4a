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


checkpoint choose_validation:
    input:
        inputs_of(TASKS["choose_validation"]),
    output:
        outputs_of(TASKS["choose_validation"]),
    log:
        log_of("choose_validation"),
    localrule: True
    run:
        flow.run("choose_validation", wildcards)


for task in (task for task in TASKS.values() if task.name != "choose_validation"):

    rule:
        name:
            task.name
        input:
            inputs_of(task),
        output:
            outputs_of(task),
        log:
            log_of(task.name, task.each),
        priority: task.priority
        retries: task.retries
        group:
            task.group
        localrule: task.is_local
        threads: threads_for(task)
        resources:
            mem_mb=memory_for(task),
            runtime=minutes_for(task),
        params:
            task=task.name,
        run:
            flow.run(params.task, wildcards, threads)
