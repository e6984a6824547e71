"""The drafter's recipe."""
