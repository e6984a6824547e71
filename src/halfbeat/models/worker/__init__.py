"""The worker: masked diffusion over a canvas of slots."""
