"""Turns, speculation and history, with no wire protocol."""
