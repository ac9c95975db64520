# The paper's applied analysis, for each data set under `analyses` in the config.

ANALYSIS = RESULTS / "analyses" / "{part}"
LABELS = "|".join(map(re.escape, plan.study.analyses)) or "(?!)"


rule analyse:
    """Tables 3 to 6, the figures and the page."""
    input:
        plan.data_of_analysis,
    output:
        report(update(ANALYSIS / "report.html"), category="Pages"),
    log:
        RUN / "analyse-{part}.log",
    benchmark:
        RUN / "analyse-{part}.benchmark.tsv"
    wildcard_constraints:
        part=LABELS,
    resources:
        mem_mb=lambda _, attempt: 2000 * attempt,
        runtime=lambda _, attempt: 30 * attempt,
    params:
        key=plan.key("analyse"),
    shell:
        "NUMBA_NUM_THREADS={threads} {JOB} analyse {wildcards.part:q} &> {log:q}"


rule locate:
    """Any other file of an analysis, by its path. Which there are follows from the analysis's results."""
    input:
        plan.page_of_analysis,
    output:
        update(ANALYSIS / "{file}"),
    wildcard_constraints:
        part=LABELS,
        file=r"analysis\.json|\w+\.csv|(tables|figures)/\w+\.\w+",
    localrule: True
    shell:
        "{JOB} locate {output:q}"
