"""Models behind a server's API."""
