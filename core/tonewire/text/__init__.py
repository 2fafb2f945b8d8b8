"""Reads text for every kind of model: cleaning, tokens, negation and clauses."""
