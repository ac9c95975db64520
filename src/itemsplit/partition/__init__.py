"""Model-based recursive partitioning. It knows a model only through `protocol`."""
