"""What to say next. It has no threads."""
