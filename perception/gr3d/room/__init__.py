"""Finding a room's floor, walls and furniture."""
