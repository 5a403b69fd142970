"""Worker processes, compiled loops, and running a user's code."""
