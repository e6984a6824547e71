"""Accuracy, validity and speed of filling skeletons and calling tools."""
