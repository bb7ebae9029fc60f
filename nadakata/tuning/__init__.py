"""Searching for the best settings of whatever objective it is handed."""
