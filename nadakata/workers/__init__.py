"""Spreading per-clip work over cores."""
