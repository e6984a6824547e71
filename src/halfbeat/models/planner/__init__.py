"""The planner: a causal model with a diffusion drafter."""
