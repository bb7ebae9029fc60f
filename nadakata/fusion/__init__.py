"""Joining the branches' scores."""
