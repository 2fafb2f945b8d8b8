"""What the library refuses. Light enough to import anywhere."""

MAX_TEXT_BYTES = 1_000_000
"""The longest text that a model takes, as UTF-8. 100,000 words fit."""

MAX_LABELS = 100
"""Past this, a column of labels is more likely a column of something else."""

MAX_ASPECTS = 50

MAX_LANGUAGES = 32

MAX_WEIGHT = 1e7
"""No training gives a number this large. Below it, no sum over the longest text can overflow."""
