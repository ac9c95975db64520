"""Compiled loops, for all engines. Persons are the innermost axis of every array, so that loops vectorise."""
