"""Spreading work over cores, processes and machines."""
