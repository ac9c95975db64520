"""Simulation studies: from a config to setups, data sets, fits and performance measures."""
