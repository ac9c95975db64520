"""Draws data sets, applies methods to them, and stores the results."""
