# Data sets and fits. A batch is a list of blocks of replications that the store lacks, and one process
# works through it. The blocks go to the store as they finish, and the job's output is its receipt.
# Inputs are `ancient` because the plan judges what is stale, by content.


rule compile:
    """Compile the kernels once, before parallel jobs would each do it."""
    output:
        receipt=RUN / "compile.json",
    log:
        RUN / "compile.log",
    benchmark:
        RUN / "compile.benchmark.tsv"
    resources:
        mem_mb=lambda _, attempt: 1000 * attempt,
        runtime=10,
    shell:
        "NUMBA_NUM_THREADS={threads} {JOB} compile {output.receipt:q} 2> {log:q}"


rule generate:
    """Draw the data sets. Every method sees the same ones."""
    output:
        receipt=RUN / "generate-{batch}.json",
    log:
        RUN / "generate-{batch}.log",
    benchmark:
        RUN / "generate-{batch}.benchmark.tsv"
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.minutes_to_generate,
    shell:
        "NUMBA_NUM_THREADS={threads} {JOB} generate {output.receipt:q} 2> {log:q}"


rule fit:
    """Apply every method and model to each data set."""
    input:
        kernels=ancient(rules.compile.output.receipt),
        data=ancient(rules.generate.output.receipt),
    output:
        receipt=RUN / "fit-{batch}.json",
    log:
        RUN / "fit-{batch}.log",
    benchmark:
        RUN / "fit-{batch}.benchmark.tsv"
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.minutes_to_fit,
    shell:
        "NUMBA_NUM_THREADS={threads} {JOB} fit {output.receipt:q} 2> {log:q}"


rule refine:
    """With `target_mcse`, add replications to each setup until it is that precise."""
    input:
        fits=ancient(rules.fit.output.receipt),
    output:
        receipt=RUN / "refine-{batch}.json",
    log:
        RUN / "refine-{batch}.log",
    benchmark:
        RUN / "refine-{batch}.benchmark.tsv"
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.minutes_to_refine,
    shell:
        "NUMBA_NUM_THREADS={threads} {JOB} refine {output.receipt:q} 2> {log:q}"
