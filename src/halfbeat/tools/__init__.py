"""Tools: describe, fill and run."""
