"""Recipes: their schema, the parts that they can name, their TOML files and their search spaces."""
