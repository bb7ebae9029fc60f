"""`nadakata score`."""
