"""Prices, hours, codes and addresses, read aloud."""
