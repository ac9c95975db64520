"""Compiled loops. Persons are the innermost axis of every array, so that the loops vectorise."""
