"""The ranker's recipe."""
