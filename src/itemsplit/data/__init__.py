"""Checked answers, as every model takes them."""
