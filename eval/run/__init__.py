"""Playing episodes into a run folder, and reading one back."""
