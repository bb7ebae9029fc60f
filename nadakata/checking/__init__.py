"""`nadakata check`."""
