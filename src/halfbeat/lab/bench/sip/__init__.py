"""Benchmarks of the phone line over SIP."""
