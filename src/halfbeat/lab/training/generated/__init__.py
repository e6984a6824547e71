"""Training examples for the worker, drawn from model-written templates."""
