"""Recursive partitioning on covariates."""
