"""The scheduler, graphs, weight files and the hub."""
