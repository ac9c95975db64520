"""Ways to compute a likelihood. `choice` picks one, and nothing else names any."""
