"""The engine of `compare`: several recipes, tested on the same rows and splits."""
