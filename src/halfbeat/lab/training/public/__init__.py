"""Readers that turn openly licensed public sets into training examples."""
