"""The diffusion voice."""
