"""Wires one replica together: its loops, its start and its stop."""
