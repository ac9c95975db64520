# What every run adds to Snakemake's options. Plain `snakemake` finds it through the link `profiles`.
scheduler: greedy # the jobs are alike, so a solver would only cost time
rerun-incomplete: true
show-failed-logs: true
