"""`nadakata rank`."""
