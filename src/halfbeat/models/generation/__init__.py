"""Writing text, which the planner and the checkpoints share."""
