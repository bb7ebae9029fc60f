"""Splits that keep speakers apart, and metrics with intervals."""
