"""How labels are spelled, and which label a reviewer's own rating stands for."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from functools import lru_cache

from tonewire.errors import TonewireError

NEGATIVE, NEUTRAL, POSITIVE = SENTIMENTS = ("negative", "neutral", "positive")
DEFAULT_SCALE = 5
MIN_SCALE = 3

# What people, spreadsheets and databases write in a cell that has no value.
_NO_VALUE = frozenset(
    {"", "-", "?", "n/a", "na", "nan", "null", "\\n", "<na>", "#n/a", "#div/0!", "#ref!", "#value!"}
)
_LONGEST_LABEL = 200
_FULL_NAMES = {"neg": NEGATIVE, "neu": NEUTRAL, "pos": POSITIVE}
_SYNONYMS = {
    POSITIVE: "thumbsup up good like liked happy satisfied praise 👍",
    NEUTRAL: "mixed meh ok okay",
    NEGATIVE: "thumbsdown down bad dislike disliked unhappy unsatisfied dissatisfied complaint 👎",
}


def clean_label(value: object) -> str | None:
    """The label in lower case and without stray marks, or None for a value that stands for no label.

    >>> [clean_label(value) for value in (" Positive.", "POS", 1.0, "1.0", True, "N/A")]
    ['positive', 'pos', '1', '1', 'true', None]
    """
    return None if value is None else _clean(str(value)[:_LONGEST_LABEL])


@lru_cache(maxsize=1024)
def _clean(written: str) -> str | None:
    # Cf is the invisible formatting characters, and Cs the halves of emoji that JSON can spell.
    visible = "".join(letter for letter in written if unicodedata.category(letter) not in ("Cf", "Cs"))
    label = " ".join(unicodedata.normalize("NFKC", visible).lower().split()).rstrip(".")
    whole = label.removesuffix(".0")
    return None if label in _NO_VALUE else whole if whole.lstrip("-").isdigit() else label


def canonical_label(label: str) -> str:
    """The spelling by which labels are compared, across models, files and feedback.

    >>> canonical_label("POS"), canonical_label("Bug")
    ('positive', 'bug')
    """
    clean = clean_label(label) or label
    return _FULL_NAMES.get(clean, clean)


def match_label(value: object, known: Collection[str]) -> str | None:
    """The one of the `known` labels that the value means, or None.

    >>> match_label("POS", SENTIMENTS), match_label("negative", ["Neg", "Pos"]), match_label(1, SENTIMENTS)
    ('positive', 'Neg', None)
    """
    if isinstance(value, str) and value in known:
        return value
    if (clean := clean_label(value)) is None:
        return None
    same = [label for label in known if canonical_label(label) == canonical_label(clean)]
    return next((label for label in same if clean_label(label) == clean), same[0] if same else None)


def unify_labels(labels: Iterable[str]) -> list[str]:
    """The labels in one spelling: the full one, if any of them is written in two ways.

    >>> unify_labels(["pos", "neg"]), unify_labels(["pos", "neg", "positive"])
    (['pos', 'neg'], ['positive', 'negative', 'positive'])
    """
    labels = list(labels)
    full = {label: canonical_label(label) for label in set(labels)}
    return labels if len(set(full.values())) == len(full) else [full[label] for label in labels]


def guess_sentiment(value: object) -> str | None:
    """The sentiment that another system's word probably means. It is for proposing a label map.

    A number is never guessed at: 1 may be praise, or one star.

    >>> guess_sentiment("THUMBS_UP"), guess_sentiment("Neg"), guess_sentiment(1)
    ('positive', 'negative', None)
    """
    word = canonical_label(re.sub(r"[\s_.-]", "", clean_label(value) or ""))
    return next((label for label, words in _SYNONYMS.items() if word in (label, *words.split())), None)


class RatingError(TonewireError, ValueError):
    """The value is no rating on this scale. The message never repeats text, which could be a review's."""


class ScaleError(RatingError):
    """The value is a rating, but on a larger scale or another one."""


def label_for_rating(rating: object, scale: float = DEFAULT_SCALE) -> str | None:
    """The label of a rating whose best value is `scale`, or None if the review is unrated.

    The rating is brought to five stars and rounded, halves upwards: 1-2 is negative, 3 neutral, 4-5 positive.

    >>> [label_for_rating(stars) for stars in (2, 2.5, "3", 3.5, 0)]
    ['negative', 'neutral', 'neutral', 'positive', None]
    >>> [label_for_rating(score, scale=10) for score in (0, 4, 5, 6, 7)]
    ['negative', 'negative', 'neutral', 'neutral', 'positive']
    """
    if (number := read_rating(rating, scale)) is None:
        return None
    return NEGATIVE if number * 10 < 5 * scale else NEUTRAL if number * 10 < 7 * scale else POSITIVE


def read_rating(rating: object, scale: float = DEFAULT_SCALE) -> float | None:
    """The rating as a number on the scale, or None if the review is unrated. Raises `RatingError`.

    A score out of ten or more may start at 0. On a smaller scale, 0 is how many sites write "unrated".

    >>> [read_rating(written) for written in (4, "4,5", "FOUR", "Rated 4 out of 5 stars", "★★★★☆", 0, "")]
    [4.0, 4.5, 4.0, 4.0, 4.0, None, None]
    """
    if isinstance(rating, str):
        if len(rating) > _LONGEST_RATING:
            raise RatingError(_NO_RATING)
        rating, top = _read_written(rating)
        if top not in (None, scale):
            raise ScaleError(f"the rating is out of {top:g}, not {scale:g}.", hint=_SCALE_HINT)
    if rating is None or rating != rating:
        return None
    if isinstance(rating, bool) or not isinstance(rating, int | float):
        raise RatingError(_NO_RATING)
    if 0 <= rating <= scale:
        return None if rating == 0 and scale < 10 else float(rating)
    shown = f"the rating {rating:g}" if abs(rating) < 1e6 else "the rating"
    if rating < 0:
        raise RatingError(f"{shown} is below zero.")
    raise ScaleError(f"{shown} is beyond the scale of {scale:g}.", hint=_SCALE_HINT)


_LONGEST_RATING = 100
_NO_RATING = "the rating is not a number."
_SCALE_HINT = "Give the top of the scale with {rating_scale}."
_UNRATED = re.compile(r"none|unrated|not rated(?: yet)?|no rating|(?:star )?(?:rating )?unspecified")
_NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_NUMBER_WORD = re.compile(rf"\b(?:{'|'.join(_NUMBER_WORDS)})\b")
_HALF = re.compile(r"(?<=\d) ?(?:½|and a half)")
_NUMBER = r"\d{1,9}(?:[.,]\d{1,20})?(?:e[+-]?\d{1,2})?"
_STARS = r"(?:stars?|sterne?n?|[ée]toiles?|estrell?as?|stell[ae]|sterren|points?|bubbles?|[★⭐*星점])"
_OUT_OF = rf"(?: ?(?:/|out of|of|von|sur|de|su|van|av|af|na|z|из) ?(?P<top>{_NUMBER}))"
_RATING = rf"(?P<rating>-?{_NUMBER})"
_RATING_WORD = r"\b(?:rated|rating|score|scored|stars?)\b"
_WAYS_TO_WRITE = [
    # 4, 4/5, 4.0 out of 5 stars, 4 stars out of 5
    rf"{_RATING}(?:[ -]?{_STARS})?{_OUT_OF}?(?:[ -]?{_STARS})?",
    # I gave it 4 stars out of 5; Bewertet mit 4 von 5 Sternen
    rf"\D*?{_RATING}[ -]?{_STARS}(?!\w){_OUT_OF}?\D*",
    rf"\D*?{_RATING}{_OUT_OF} ?{_STARS}(?!\w)\D*",
    # Rated 4 out of 5; Rating: 4
    rf"\D*{_RATING_WORD}\D*?{_RATING}(?:[ -]?{_STARS})?{_OUT_OF}?",
    # 5 - Excellent; Very good (4)
    rf"{_RATING}{_OUT_OF}? ?(?:[-–:=] |\()\D+",
    rf"\D+\({_RATING}{_OUT_OF}?\)",
    rf"(?P<top>{_NUMBER})つ星のうち ?{_RATING}",
]
_DRAWN = re.compile("(?P<full>[★⭐*]*)(?P<half>½?)☆*")


@lru_cache(maxsize=1024)
def _read_written(written: str) -> tuple[float | None, float | None]:
    """The number in a rating that is written as text, and the top of its scale if the text gives it."""
    text = " ".join(written.lower().replace("_", " ").replace("\ufe0f", "").split())
    if clean_label(text) is None or _UNRATED.fullmatch(text):
        return None, None
    if drawn := _DRAWN.fullmatch(text.replace(" ", "")):
        return len(drawn["full"]) + len(drawn["half"]) / 2, None
    text = _NUMBER_WORD.sub(lambda word: str(_NUMBER_WORDS.index(word[0])), text)
    text = clean_label(_HALF.sub(".5", text)) or ""
    for way in _WAYS_TO_WRITE:
        if match := re.fullmatch(way, text):
            top = float(match["top"].replace(",", ".")) if match["top"] else None
            return float(match["rating"].replace(",", ".")), top
    raise RatingError(_NO_RATING)
