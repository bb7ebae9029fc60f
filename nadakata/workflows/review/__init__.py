"""The review page of `score --report`."""
