"""Measuring the drafter: passes, speed, deadlines and joint slots."""
