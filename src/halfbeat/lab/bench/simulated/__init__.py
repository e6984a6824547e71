"""A seeded caller with a goal, and the benchmark of whole calls that it makes."""
