"""Altered copies of a recording, for training."""

from nadakata.core.settings import Count, Settings


class Augmentation(Settings):
    copies: Count = 1
