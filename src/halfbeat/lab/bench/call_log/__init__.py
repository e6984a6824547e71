"""What the call log costs, and what it survives."""
