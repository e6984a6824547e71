"""What is kept of calls: turns, unanswered questions and messages."""
