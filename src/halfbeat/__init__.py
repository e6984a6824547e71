"""halfbeat."""
