# A simulation study of item splitting, from a config to a paper's tables.
#
#   results/<name>/
#       summary.csv, estimates.parquet     performance measures, and every fit
#       table2.{md,tex,csv}, figures/      for a paper
#       report.html                        all of it on one page
#       analyses/<label>/                  the applied analyses that the config lists
#       store/                             blocks of data sets and fits, kept under a hash of their causes
#       jobs/run-NNNN/                     each run's plan, and each job's receipt, log and benchmark
#
# The study is config.yaml, or the file given with --configfile.

import shlex
import sys

from snakemake.utils import min_version

from itemsplit.study.plan import plan_for

min_version("9.20")

plan = plan_for(workflow)

RESULTS = plan.folder
RUN = plan.jobs / "{run}"
JOB = f"{shlex.quote(sys.executable)} -P -m itemsplit.job"


wildcard_constraints:
    run=r"run-\d+",
    batch=r"\d+",
    part=r"[^/]+",


include: "workflow/rules/simulate.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/analyse.smk"


onstart:
    plan.save()


rule all:
    default_target: True
    input:
        plan.targets,
