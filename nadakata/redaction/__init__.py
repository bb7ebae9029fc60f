"""Finding personal values in speech, such as card numbers, and putting tags in their place."""
