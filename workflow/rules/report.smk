# From the stored fits to what a paper needs. These steps are short, so they are never submitted, and
# most share Snakemake's process: to load the libraries again would take longer than the step.
# Outputs are marked `update`, or Snakemake would delete them before the job has made their successors.
# A `key` is a hash of the step's code and of all that came before it.


checkpoint summarise:
    """Every fit, and the performance measures. Which tables and figures there are follows from these."""
    input:
        plan.fits,
    output:
        findings=update(RESULTS / "jobs/findings.json"),
        estimates=update(RESULTS / "estimates.parquet"),
        summary=report(update(RESULTS / "summary.csv"), category="Tables"),
        comparisons=report(update(RESULTS / "comparisons.csv"), category="Tables"),
        variation=update(RESULTS / "variation.csv"),
        times=update(RESULTS / "times.csv"),
        config=update(RESULTS / "config.yaml"),
        readme=update(RESULTS / "README.md"),
    log:
        RUN / "summarise.log",
    localrule: True
    params:
        key=plan.key("summarise"),
    run:
        in_this_process(plan.orders, log[0], "summarise")


rule tables:
    """Table 2, one of its companions, or a table of the config's."""
    input:
        plan.summary_for("tables"),
    output:
        csv=report(update(RESULTS / "{part}.csv"), category="Tables"),
        tex=update(RESULTS / "{part}.tex"),
        md=update(RESULTS / "{part}.md"),
    log:
        RUN / "tables-{part}.log",
    wildcard_constraints:
        part="|".join([*TABLES, r"tables/[\w-]+"]),
    localrule: True
    params:
        key=plan.key("tables"),
    run:
        in_this_process(plan.orders, log[0], "tables", wildcards.part)


rule figures:
    """One figure."""
    input:
        plan.summary_for("figures"),
    output:
        png=report(update(RESULTS / "figures/{part}.png"), category="Figures"),
        pdf=update(RESULTS / "figures/{part}.pdf"),
    log:
        RUN / "figures-{part}.log",
    wildcard_constraints:
        part=r"[\w-]+",
    localrule: True
    params:
        key=plan.key("figures"),
    run:
        in_this_process(plan.orders, log[0], "figures", wildcards.part)


rule report:
    """The design, tables, figures, failures and provenance on one page."""
    input:
        plan.summary_for("report"),
        plan.drawn_after(checkpoints.summarise, "report"),
    output:
        report(update(RESULTS / "report.html"), category="Pages"),
    log:
        RUN / "report.log",
    localrule: True
    params:
        key=plan.key("report"),
    run:
        in_this_process(plan.orders, log[0], "report")


rule manuscript:
    """The user's LaTeX, compiled against the tables, figures and numbers."""
    input:
        plan.summary_for("manuscript"),
        plan.drawn_after(checkpoints.summarise, "manuscript"),
    output:
        report(update(RESULTS / "manuscript.pdf"), category="Pages"),
    log:
        RUN / "manuscript.log",
    retries: 0
    localrule: True
    params:
        key=plan.key("manuscript"),
    shell:
        "{JOB} manuscript &> {log:q}"


rule check:
    """Fail, once the report is there to say why, if no fit gave an estimate."""
    input:
        rules.report.output,
        RESULTS / "table2.csv",
    output:
        RUN / "check.json",
    log:
        RUN / "check.log",
    retries: 0
    localrule: True
    run:
        in_this_process(plan.orders, log[0], "check")


rule tidy:
    """Remove the outputs that the config no longer has."""
    output:
        RUN / "tidy.json",
    log:
        RUN / "tidy.log",
    localrule: True
    run:
        in_this_process(plan.orders, log[0], "tidy")
