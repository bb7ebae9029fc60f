"""A branch's features, fitted on its training rows."""
