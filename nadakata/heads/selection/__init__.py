"""Feature selection by permutation importance, for a recipe's `keep` and for `rank`."""
