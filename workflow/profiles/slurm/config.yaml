# A Snakemake profile that submits a study's jobs to Slurm. docs/cluster.md explains what to change.
executor: slurm
jobs: 100 # in the queue at one time; a study is cut into about this many jobs of 2 to 10 minutes
retries: 2 # each with more memory and time, and each goes on from the blocks that are stored
keep-going: true # one lost job does not hold up the others
latency-wait: 60 # seconds for a file to show on a shared file system

# Needs no accounting database.
slurm-status-command: squeue

# The rules derive memory and time from the setups. Add what your cluster asks for:
# default-resources:
#   slurm_account: my_project
#   slurm_partition: short
