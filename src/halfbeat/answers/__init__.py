"""Answers from the documents: find, read and word."""
