"""When to listen and when to speak: threads and timing, and no words."""
