"""Moves records from a group's topics to other topics exactly once."""
