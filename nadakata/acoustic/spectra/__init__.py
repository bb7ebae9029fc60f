"""Spectral features: their settings, and the torch code that computes them."""
