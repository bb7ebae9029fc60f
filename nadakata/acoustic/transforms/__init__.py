"""Changing audio before its features are extracted: preparation and augmentation, block by block."""
