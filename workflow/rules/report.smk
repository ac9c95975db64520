# From the stored fits to what a paper needs. These steps are short, so they are never submitted.


rule summarise:
    """Performance measures with their Monte Carlo SEs."""
    input:
        fits=ancient(plan.inputs("summarise")),
        planned=plan.marker("summarise", ancient),
    output:
        summary=RESULTS / "summary.csv",
        estimates=RESULTS / "estimates.parquet",
        receipt=plan.receipt("summarise"),
    log:
        plan.beside("summarise", "log"),
    benchmark:
        plan.beside("summarise", "benchmark.tsv")
    localrule: True
    shell:
        "{JOB} summarise {output.receipt:q} 2> {log:q}"


rule tables:
    """Table 2 and its companions, as Markdown, LaTeX and CSV."""
    input:
        summary=ancient(plan.inputs("tables")),
        planned=plan.marker("tables", ancient),
    output:
        table2=multiext(str(RESULTS / "table2"), ".md", ".tex", ".csv"),
        receipt=plan.receipt("tables"),
    log:
        plan.beside("tables", "log"),
    benchmark:
        plan.beside("tables", "benchmark.tsv")
    localrule: True
    shell:
        "{JOB} tables {output.receipt:q} 2> {log:q}"


rule figures:
    """One set of figures, as PDF and PNG. Which ones there are follows from the design."""
    input:
        summary=ancient(rules.summarise.output.receipt),
    output:
        receipt=RUN / "figures-{part}.json",
    log:
        RUN / "figures-{part}.log",
    benchmark:
        RUN / "figures-{part}.benchmark.tsv"
    localrule: True
    shell:
        "{JOB} figures {output.receipt:q} 2> {log:q}"


rule report:
    """The design, tables, figures, failures and provenance on one page."""
    input:
        parts=ancient(plan.inputs("report")),
        planned=plan.marker("report", ancient),
    output:
        page=RESULTS / "report.html",
        receipt=plan.receipt("report"),
    log:
        plan.beside("report", "log"),
    benchmark:
        plan.beside("report", "benchmark.tsv")
    localrule: True
    shell:
        "{JOB} report {output.receipt:q} 2> {log:q}"
