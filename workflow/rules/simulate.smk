# Data sets and fits. A batch is a list of blocks of replications that the store lacks, and one process works
# through it, since a start costs as much as a hundred fits. The blocks go to the store as they finish.


rule fit:
    """Draw the data sets of a batch, and apply every method and model to each."""
    output:
        receipt=RUN / "fit-{batch}.json",
    log:
        RUN / "fit-{batch}.log",
    benchmark:
        RUN / "fit-{batch}.benchmark.tsv"
    resources:
        mem_mb=plan.mem_mb,
        runtime=plan.minutes,
    shell:
        "NUMBA_NUM_THREADS={threads} {JOB} fit {wildcards.batch} &> {log:q}"
