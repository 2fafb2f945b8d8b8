"""What can be odd about a review that is read all the same."""

from typing import Literal

Doubt = Literal["no_id", "no_text_field", "unusable_rating", "unavailable_text"]
