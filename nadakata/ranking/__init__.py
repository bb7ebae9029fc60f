"""Which features matter on new speakers."""
