"""Spectral features. `kernels` computes their frames in torch, and `frames` cuts and joins a clip's."""
