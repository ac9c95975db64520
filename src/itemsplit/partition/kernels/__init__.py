"""Compiled loops of the instability tests."""
