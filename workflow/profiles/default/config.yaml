# What `make` and `itemsplit run` add to every Snakemake call.
scheduler: greedy # the jobs are alike, so a solver would only cost time
rerun-incomplete: true
show-failed-logs: true
