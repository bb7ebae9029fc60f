"""Users' files in and out: audio, sheets, results and the cache."""
