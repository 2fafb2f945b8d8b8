"""Reads reviews and feedback from records, and writes labelled events and dead letters."""
