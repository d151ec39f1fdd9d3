"""Fitting, storing and applying a repair of probabilities."""
