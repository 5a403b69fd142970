"""The `tablehand` command."""
