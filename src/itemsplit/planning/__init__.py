"""What a run still has to do, and how Snakemake is told. Nothing here loads an estimator."""
