"""Longitudinal item response models, by marginal maximum likelihood."""
