"""What a profile shows, for a terminal and as a page."""
