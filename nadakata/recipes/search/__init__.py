"""The settings that `tune` may try."""
