"""The engine of `rank`: which features matter on new speakers, by permutation importance."""
