"""HTTP and WebSocket routes, and the console."""
