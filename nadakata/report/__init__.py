"""Numbers in, HTML and plots out."""
