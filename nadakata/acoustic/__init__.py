"""Measures of how something is said."""
