"""Choosing a model by cross-validation."""
