"""`nadakata censor`."""
