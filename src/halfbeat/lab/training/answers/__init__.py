"""The recipes of the ranker and of the answer adapter, which learn from the same questions."""
