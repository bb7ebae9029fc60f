"""Everything that depends on one clip alone: decoded once, encoded once, cached."""
