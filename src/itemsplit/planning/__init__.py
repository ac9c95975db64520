"""What a run still has to do, and how Snakemake is told. No numerical library is imported."""
