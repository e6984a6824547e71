"""Documents and their index."""
