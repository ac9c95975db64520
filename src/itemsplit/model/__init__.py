"""What a longitudinal model states."""
