"""`nadakata tune`."""
