"""Tests and scores that follow from a fit."""
