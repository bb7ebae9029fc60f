"""Writing tables and subtitles."""
