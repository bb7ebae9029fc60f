"""The user's own categories: their file, and finding them in speech by examples and by phrases."""
