# The paper's applied analysis, for each data set under `analyses` in the config.


rule analyse:
    """Tables 3 to 6, the figures and the report, in results/<name>/analyses/<label>/."""
    input:
        kernels=ancient(rules.compile.output.receipt),
    output:
        receipt=RUN / "analyse-{part}.json",
    log:
        RUN / "analyse-{part}.log",
    benchmark:
        RUN / "analyse-{part}.benchmark.tsv"
    resources:
        mem_mb=lambda _, attempt: 2000 * attempt,
        runtime=lambda _, attempt: 30 * attempt,
    shell:
        "NUMBA_NUM_THREADS={threads} {JOB} analyse {output.receipt:q} 2> {log:q}"
