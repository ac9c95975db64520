# A simulation study of item splitting, from a config to a paper's tables.
#
#   results/<name>/
#       summary.csv, estimates.parquet     performance measures, and every fit
#       comparisons.csv, variation.csv     methods against each other, and what the factors explain
#       table{1,2}.{md,tex,csv}            for a paper, with tables/, figures/ and numbers.tex
#       manuscript.pdf                     the user's LaTeX, if the config names it
#       report.html                        all of it on one page
#       config.yaml, functions/, README.md the study, the user's code, and what each column means
#       analyses/<label>/                  the applied analyses that the config lists
#       store/                             blocks of data sets and fits, kept under a hash of their causes
#       jobs/run-NNNN/                     each job's receipt, log and benchmark
#
# The study is config.yaml, or the file given with --configfile.

import re

from snakemake.utils import min_version

from itemsplit.job import in_this_process
from itemsplit.planning.rules import Rules
from itemsplit.report.study.contents import TABLES

min_version("9.27")

plan = Rules(workflow)

RESULTS = plan.folder
RUN = plan.run
JOB = plan.job


wildcard_constraints:
    batch=r"\d+",


include: "workflow/rules/simulate.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/analyse.smk"


rule all:
    default_target: True
    input:
        plan.targets,
        plan.targets_after(checkpoints.summarise),
