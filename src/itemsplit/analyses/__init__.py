"""Whole analyses, from answers to a finding."""
