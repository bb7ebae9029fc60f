"""Acoustic features: how something is said.

`settings` lists every feature that a recipe can name. `prosody` computes pitch, loudness and timing,
`spectra` the spectral features, and `pooling` gathers a speech model's states. `transforms` prepares and
augments the audio first. `fingerprints` finds recordings that are copies of each other.
"""
