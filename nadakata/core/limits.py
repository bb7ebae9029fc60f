"""Where input is refused. Each limit lies well above real use, and has a row in docs/limits.md."""

# Recordings
MOST_HOURS = 100
MOST_CHANNELS = 64
LOWEST_RATE_HZ = 2_000
HIGHEST_RATE_HZ = 768_000
LONGEST_GAP_SECONDS = 3_600  # A greater leap in the timestamps is a clock that was set anew.

# Models
MOST_DESCRIPTION_MEGABYTES = 16
MOST_WEIGHTS_MEGABYTES = 4_000
MOST_NESTING = 32
