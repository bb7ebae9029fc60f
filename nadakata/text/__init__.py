"""From transcripts to tokens and n-gram features."""
