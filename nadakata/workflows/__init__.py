"""One thin module for each command, the resumable jobs that they run, and the tables that they give."""
