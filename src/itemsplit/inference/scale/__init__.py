"""The statistics that check a scale at one wave."""
