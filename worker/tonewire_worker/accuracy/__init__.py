"""Scores emitted labels against feedback and ratings, through an internal topic. See docs/accuracy.md."""
