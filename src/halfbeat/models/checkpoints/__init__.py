"""Open diffusion checkpoints, run in torch."""
