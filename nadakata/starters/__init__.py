"""Models that need no training: `toxic` and `scam-id`."""
