"""From rows to clips that hold what a recipe reads."""
