"""Compiled loops. They take arrays and know nothing of files or names."""
