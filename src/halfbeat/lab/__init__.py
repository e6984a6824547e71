"""Training recipes and the project's own benchmarks. Nothing that serves imports them."""
