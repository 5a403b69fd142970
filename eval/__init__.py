"""Running episodes, and the run folders, statistics and videos that they leave."""
