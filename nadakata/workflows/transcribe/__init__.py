"""`nadakata transcribe`."""
