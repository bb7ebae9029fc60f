"""Writing results: tables, subtitles, and the journal of a resumable job."""
