"""The engine of `evaluate`: how well a finished model does on a user's labelled rows."""
