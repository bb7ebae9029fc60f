"""`nadakata compare`."""
