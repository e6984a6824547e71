"""One reader for each format. What a person sees or can open is read, and nothing else."""
