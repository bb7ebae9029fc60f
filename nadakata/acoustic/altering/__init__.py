"""Carrying out a preparation and an augmentation, on blocks of samples as they stream by."""
