"""Dates, numbers and words, as they are spoken and written. Pure."""
