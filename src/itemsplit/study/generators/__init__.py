"""Simulated data sets, and their true values."""
