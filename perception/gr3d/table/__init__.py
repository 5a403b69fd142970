"""Finding the objects on a table."""
