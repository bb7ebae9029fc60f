"""What a recipe can say, and its TOML file."""
