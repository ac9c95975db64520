"""What a longitudinal model states, and what is known of it once it is fitted. Nothing here is by person."""
