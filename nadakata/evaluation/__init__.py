"""Splits that keep speakers and copies apart, and metrics with bootstrap intervals."""
