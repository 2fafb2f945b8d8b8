"""The linear classifier: a weight for each word and phrase."""
