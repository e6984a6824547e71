"""`halfbeat bench rag`: quality, latency and cost against context length."""
