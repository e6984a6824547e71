"""Callers' turns with what they mean, from which the worker learns to understand one."""
