"""Marginal maximum likelihood: from a model and answers to a fit."""
