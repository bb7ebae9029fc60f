"""Finding words in speech and covering them."""
