"""A quicker renderer for videos. Its pictures look like those that models get, but are not the same bytes."""
