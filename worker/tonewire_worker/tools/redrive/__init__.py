"""Sends dead letters through again, with corrected settings."""
