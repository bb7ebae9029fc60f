"""The catalogue, the recipe files, and the fitted model with its files."""
