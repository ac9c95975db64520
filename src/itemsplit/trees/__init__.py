"""Rasch trees: conditional maximum likelihood, instability tests, partitioning and effect sizes."""
