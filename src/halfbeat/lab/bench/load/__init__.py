"""Many callers at once, against a real server on loopback."""
