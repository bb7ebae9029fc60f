"""Jobs whose memory does not grow with their rows, and that continue after a kill."""
