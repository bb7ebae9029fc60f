"""Fitting a recipe, and testing it on rows that it never saw."""
