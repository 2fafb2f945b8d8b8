"""What Kafka accepts as a topic's name."""

import hashlib
import re
from typing import Annotated

from pydantic import AfterValidator

from tonewire_worker.config.options import Flag

_ALLOWED = "A-Za-z0-9._-"
_LONGEST = 249


def _checked(name: str) -> str:
    if not re.fullmatch(f"[{_ALLOWED}]{{1,{_LONGEST}}}", name):
        raise ValueError("a topic's name is up to 249 letters, digits, dots, dashes and underscores")
    return name


TopicName = Annotated[str, AfterValidator(_checked), Flag("TOPIC")]


def topic_name_from(words: str) -> str:
    """A name that Kafka accepts, and that differs wherever the words do.

    >>> topic_name_from("reviews.shop"), topic_name_from("reviews.my shop")[:16]
    ('reviews.shop', 'reviews.my-shop-')
    """
    name = re.sub(f"[^{_ALLOWED}]", "-", words)
    if name == words and len(name) <= _LONGEST:
        return name
    return f"{name[: _LONGEST - 9]}-{hashlib.sha256(words.encode()).hexdigest()[:8]}"
