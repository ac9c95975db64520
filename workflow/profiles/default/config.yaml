# What every run adds to Snakemake's options. Plain `snakemake` finds it through the link `profiles`.
scheduler: greedy # the jobs are alike, so a solver would only cost time
rerun-incomplete: true
show-failed-logs: true
nolock: true # each results folder has its own lock, which another study's end leaves alone
rerun-triggers: [mtime, params, code] # a summary's inputs are only the jobs that were still missing
