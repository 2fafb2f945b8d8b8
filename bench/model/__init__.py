"""Rebuilds the bundled model: `python -m bench.model`. `teachers` makes the scores that it learns from."""
