"""One module a command; these functions are the Python API."""
