"""Pictures of recorded poses."""
