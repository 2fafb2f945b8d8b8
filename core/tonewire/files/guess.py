"""Works out which field holds a review's text, title, id, label, rating and time.

Files and events share it. A field is known by its name, by where it stands, and by the values in a sample.
"""

import re
import unicodedata
from collections.abc import Collection, Sequence
from functools import cached_property, lru_cache
from typing import Any, Literal, get_args

from tonewire.files.fields import LONGEST_PATH, Row, leaves, value_at, values_at
from tonewire.files.times import read_time
from tonewire.labels import DEFAULT_SCALE, RatingError, guess_sentiment, read_rating

Role = Literal["text", "title", "id", "label", "rating", "time"]
ROLES: tuple[Role, ...] = get_args(Role)

_REVIEW = "(?:reviews?)"
_WRITER = "(?:customer|user|reviewer|guest|verified|your|survey|satisfaction)"
_TEXT = "text|reviews?|content|body|comments?"
_TITLE = "title|headline|heading|header|summary|subject"
_RATING = "ratings?|score|stars?|starrating|ratingstars?"
_MADE = "(?:created?|publish(?:ed)?|submit(?:ted)?|posted|submission)"
_TIME = f"date|time|timestamp|datetime|{_MADE}?(?:at|on|date|time)|{_MADE}"
# The names for each role, as `plain_name` spells them, in ranks from the surest down.
_NAMES: dict[Role, list[str]] = {
    "text": [
        f"{_REVIEW}?(?:{_TEXT})",
        f"{_WRITER}?{_REVIEW}?(?:{_TEXT}|feedback|sentence|message|tweet|verbatim|(?:comment|feedback|full)text)",
        "texte?o?|testo|tekst|avis|commentaires?|kommentare?|rezension|comentarios?|reseña|recensione",
        "reviewdescription|(?:bewertung|rezension)stext",
    ],
    # Beside `review_title`, a plain `title` is the product's. The same goes for an id.
    "title": [
        f"{_WRITER}?{_REVIEW}(?:{_TITLE})",
        "title|headline",
        f"(?:comment|feedback|rev|short)(?:{_TITLE})|(?:title|headline)(?:text|(?:of)?(?:the|your)?review)"
        "|heading|summary|subject|titel|titre|t[ií]tulo|titolo",
        "überschrift",
    ],
    "id": [
        f"{_REVIEW}id",
        "id",
        f"{_REVIEW}?(?:uuid|guid|ref|key|no|number)|(?:comment|feedback)id",
        "responseid|recommendationid",
        "respondentid",
    ],
    "label": [
        "humanlabel",
        f"{_REVIEW}?(?:label|sentiment|sentimentlabel)",
        f"{_WRITER}?(?:polarity|class|sentiment)",
    ],
    "rating": [
        f"{_REVIEW}?(?:{_RATING})|(?:customer|user|reviewer|guest)(?:rating|stars?|starrating)",
        f"{_WRITER}?{_REVIEW}?(?:(?:{_RATING})(?:outof\\d+)?|overall(?:rating|score)?|rate|ratingvalue)"
        "|(?:numberof|num)stars|fivestarrating(?:published)?|sterne|[ée]toiles|estrellas",
        "ratingscore|bewertung|not[ae]|puntuaci[oó]n|calificaci[oó]n|valutazione|how(?:would|do)yourate.*",
    ],
    "time": [
        f"{_REVIEW}(?:{_TIME})|reviewed(?:at|on)|date(?:of)?review(?:ed)?",
        f"{_TIME}|(?:date|time|timestamp){_MADE}",
        "reviewsubmitmillissinceepoch|unixreviewtime|(?:last)?(?:updated?|modified)(?:at|time)?",
        f"(?:recorded|survey|response|{_MADE}at)date|(?:bewertungs)?datum|fecha|datedepublication|zeitstempel",
        "enddate",
    ],
}
# Some exports put each value in an object of its own: `{"rating": {"value": 4, "max": 5}}`.
# MongoDB, DynamoDB, Firestore and Avro's JSON name it after its type.
_WRAPPED_VALUE = re.compile(
    r"label|value|[#_]?text|overall|rendered|seconds|\$\w+|[SN]|(?:string|int|integer|long|float|double)(?:value)?",
    re.IGNORECASE,
)
# The fields inside these describe something else than the review.
_ANOTHER_THING = re.compile(
    r"(?:product|author|reviewer|user|customer|seller|business|app|place|location|sentiment)s?"
    r"|errors?|warnings?|questions|include[sd]"
    r"|.*(?:repl(?:y|ies)|answers?|developer|owner|merchant).*|.+responses?|responses?(?:from|by).*"
)
# Fields of many words that are not the review.
_OTHER_PROSE = re.compile(
    "name|title|address|date|time|url|product|categor|location|repl[yi]|respon|agent|item|tonewire"
)
# What the reviews of one product have in common. A plain `id` may be that too.
_PRODUCT_ID = re.compile("id|asin|sku|(?:product|item|app|listing|business|place|hotel|movie|book)(?:id|sku)")
# Another program's sentiment score, such as -0.61, is no class.
_FRACTION = re.compile(r"-?\d*[.,]\d+[1-9]\d*")
_PROSE_WORDS = 3
_MANY_REVIEWS = 20
_MOST = 0.9
_SCALES = (DEFAULT_SCALE, 10, 20, 100)
# With this many ratings, none of them in the upper half is no accident.
_MANY_RATINGS = 30


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """A field's name without what does not matter: letter case, punctuation, a namespace, a final bracket.

    >>> plain_name(" Star_Rating (1-5)"), plain_name("im:rating")
    ('starrating', 'rating')
    """
    folded = unicodedata.normalize("NFKC", name[:LONGEST_PATH]).casefold()
    return re.sub(r"^[a-z]{2,3}:(?=\w)|\([^()]*\)\s*$|[\W_]", "", folded) or folded


@lru_cache(maxsize=16384)
def name_rank(role: Role, name: str) -> int | None:
    """How surely the name says that role, from 0 for the surest. None if it does not.

    >>> name_rank("text", "Review Text"), name_rank("text", "message"), name_rank("text", "stars")
    (0, 1, None)
    """
    plain = plain_name(name)
    return next((rank for rank, names in enumerate(_NAMES[role]) if re.fullmatch(names, plain)), None)


def names_a_role(name: str) -> bool:
    return any(name_rank(role, name) is not None for role in ROLES)


def is_another_thing(name: str) -> bool:
    """Whether the name is that of something beside a review, such as its product or the reply to it."""
    return bool(_ANOTHER_THING.fullmatch(plain_name(name)))


class Sample:
    """Some rows of a file, or some events, and the fields that they seem to keep a review in.

    >>> sample = Sample([{"id": "SKU-1", "review": {"id": 7, "body": "Fine", "stars": 4}}])
    >>> [sample.candidates(role, beside="review.body") for role in ("text", "id", "rating", "title")]
    [['review.body'], ['review.id'], ['review.stars'], []]
    """

    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = rows
        self.values: dict[str, list[Any]] = {}
        """The values at each path, without the empty ones."""
        for row in rows:
            for path, value in leaves(row, first_items=True):
                if path not in self.values and value_at(row, path) is None and value is not None:
                    continue  # A name with a dot in it, below the top, has no path.
                values = self.values.setdefault(path, [])
                if value not in (None, "", []):
                    values.append(value)
        # A field that is null in some rows and an object in others is known by the fields inside it.
        for parent in {path.rpartition(".")[0] for path in self.values}:
            if parent and self.values.get(parent) == []:
                del self.values[parent]

    def at(self, path: str) -> list[Any]:
        """The values at any path, objects included, without the empty ones."""
        return [value for value in values_at(self.rows, path) if value not in (None, "")]

    def of_type(self, *kinds: type) -> list[str]:
        """The paths that have values, all of them of these types."""
        return [path for path, values in self.values.items() if values and {*map(type, values)} <= {*kinds}]

    def candidates(self, role: Role, beside: str = "", taken: Collection[str] = ()) -> list[str]:
        """The paths that fit the role best, the fullest first. More than one is a doubt.

        `beside` is the path of the text, since a review's other fields stand near it.
        """
        home = "" if role == "text" else self._split(beside)[0]
        ranks = {
            path: rank for path in self.values if path not in taken and (rank := self._rank(role, path, home))
        }
        best = min(ranks.values(), default=None)
        found = [path for path, rank in ranks.items() if rank == best]
        if role == "text" and (best is None or best[0]):
            prose = [path for path in self.of_type(str, list) if path not in taken and self._is_prose(path)]
            found = (
                [path for path in prose if name_rank("title", self._split(path)[1]) is None] or prose or found
            )
        return sorted(found, key=lambda path: -self._size(role, path))

    def alternatives(
        self, role: Role, paths: Collection[str], beside: str = "", taken: Collection[str] = ()
    ) -> list[str]:
        """The candidates in those rows that have none of `paths`, as when a field was renamed one day."""
        having: list[Row] = []
        lacking: list[Row] = []
        for row in self.rows:
            has_one = any(path in paths for path, _ in leaves(row, first_items=True))
            (having if has_one else lacking).append(row)
        return Sample(lacking).candidates(role, beside, {*taken, *Sample(having).values}) if lacking else []

    def of_the_product(self, text: str) -> set[str]:
        """The ids that many reviews share, and a title that goes with one of those. `text` is a path."""
        texts, found = values_at(self.rows, text), set()
        titles = [path for path in self.values if plain_name(path) == "title"]
        for path in self.values:
            if _PRODUCT_ID.fullmatch(plain_name(path)) and are_shared(
                ids := values_at(self.rows, path), texts
            ):
                found.add(path)
                for title in titles:
                    pairs = set(zip(map(str, ids), map(str, values_at(self.rows, title)), strict=True))
                    if self.values[title] and len(pairs) == len(dict(pairs)):
                        found.add(title)
        return found

    def is_named(self, role: Role, path: str) -> bool:
        """Whether the path's name says that role, and not only its values."""
        return path in self.values and self._rank(role, path, "") is not None

    def _rank(self, role: Role, path: str, home: str) -> tuple[int, ...] | None:
        """Lower is better. None rules the path out."""
        if path == "tonewire_id":
            # An exported table gives the id that feedback has to name.
            return (-1,) if role == "id" else None
        if path == "_score":
            return None  # It is how well the review matched a search.
        parent, name = self._split(path)
        if parent and (rank := name_rank(role, parent + name)) is not None:
            # `review.id` is the review's own, as `review_id` is, wherever the text stands.
            distance = 0
        elif not _describes_another(parent) and (rank := name_rank(role, name)) is not None:
            distance = _distance(parent, home)
        else:
            return None
        values = self.values[path]
        is_near = not distance or not parent or home.startswith(parent + ".")
        match role:
            case "text":
                # A field called `comments` may only count them.
                is_text = not values or any(map(_is_wording, values))
                return (not is_text, rank, distance)
            case "title":
                is_text = all(isinstance(value, str | list) for value in values) or not parent
                # Above the review stands the product, whose title and id repeat.
                is_beside_review = re.fullmatch(_REVIEW, plain_name(home.rpartition(".")[2]))
                fits = is_text and (
                    not distance or (is_near and not is_beside_review and are_distinct(values))
                )
            case "id":
                # Of `review_id` and `reviews_id`, the one that repeats is that of the whole list.
                if (not distance and rank < 2) or are_distinct(values):
                    return (distance, rank, not are_distinct(values))
                return None
            case "label":
                # In `category.label` it is a caption, which must not displace the stars.
                is_truth = is_near or (
                    not home and (all(map(guess_sentiment, values)) or not self.candidates("rating"))
                )
                # What a model said is not the truth.
                is_score = any(_FRACTION.fullmatch(str(value)[:30]) for value in values)
                fits = is_truth and not is_score and not {"model", "confidence"} <= self.values.keys()
            case "rating":
                # `note` is a rating in French and a remark in English, so its values have to be stars.
                if rank > 1 and sum(map(bool, _on_scale(values, DEFAULT_SCALE))) <= _MOST * len(values):
                    return None
                # A field that holds no ratings is still the one to name in the error, if there is no other.
                is_own = bool(re.match(_REVIEW + "(?!er)", plain_name(name)))
                return (not are_ratings(values), distance, rank, not is_own)
            case "time":
                return (
                    not any(read_time(value, "day first") for value in values),
                    not values,
                    distance,
                    rank,
                )
        return (distance, rank) if fits else None

    def _split(self, path: str) -> tuple[str, str]:
        """The object that a field stands in, and the field's name. `rating.value` is named `rating`."""
        parent, _, name = path.rpartition(".")
        if path in self._wrapped:
            parent, _, name = parent.rpartition(".")
        return parent, name

    @cached_property
    def _wrapped(self) -> set[str]:
        named: dict[str, set[str]] = {}
        for path in self.values:
            parent, _, name = path.rpartition(".")
            if names_a_role(name):
                named.setdefault(parent, set()).add(name)
        wrapped = set()
        for path in self.values:
            parent, _, name = path.rpartition(".")
            # An object with two of a review's fields in it is the review.
            if (
                _WRAPPED_VALUE.fullmatch(name)
                and not re.search(r"(?i)reviews?\.label$", path)
                and names_a_role(parent.rpartition(".")[2])
                and named.get(parent, set()) <= {name}
            ):
                wrapped.add(path)
        return wrapped

    def _is_prose(self, path: str) -> bool:
        parent, _, name = path.rpartition(".")
        # A survey's column is named by its question, which may well mention the product.
        is_question = name.endswith("?") and _count_words(name) > _PROSE_WORDS
        if _describes_another(parent) or (_OTHER_PROSE.search(plain_name(name)) and not is_question):
            return False
        # Most answers to "What did you dislike?" may be "Nothing".
        long = [value for value in self.values[path] if _count_words(value) >= _PROSE_WORDS]
        return 5 * len(long) >= len(self.values[path]) and not are_ratings(long)

    def _size(self, role: Role, path: str) -> int:
        return sum(map(_count_words, self.values[path])) if role == "text" else len(self.values[path])


def _distance(parent: str, home: str) -> int:
    """How many steps lead from one object to another."""
    ours, theirs = (path.split(".") if path else [] for path in (parent, home))
    shared = next((n for n, pair in enumerate(zip(ours, theirs, strict=False)) if pair[0] != pair[1]), None)
    return len(ours) + len(theirs) - 2 * (min(len(ours), len(theirs)) if shared is None else shared)


def _describes_another(parent: str) -> bool:
    """`product` does, and `product.reviews` does not."""
    for step in reversed(parent.split(".")):
        if is_another_thing(step):
            return True
        if re.fullmatch(_REVIEW, plain_name(step)):
            return False
    return False


def _is_wording(value: Any) -> bool:
    first = value[0] if isinstance(value, list) else value
    return isinstance(first, str) and not first.strip().isdigit()


def _count_words(value: Any) -> int:
    """Chinese, Japanese and Thai put no spaces between words, so two of their characters count as one."""
    text = (" ".join(map(str, value[:50])) if isinstance(value, list) else str(value))[:1000]
    return len(text.split()) + len(re.findall("[\u0e00-\u0e7f\u3040-\u9fff]", text)) // 2


def are_distinct(values: Sequence[Any]) -> bool:
    """Whether the values could be ids: nearly all of them differ."""
    return bool(values) and len(set(map(str, values))) >= _MOST * len(values)


def are_shared(ids: Sequence[Any], texts: Sequence[Any]) -> bool:
    """Whether each id stands for many reviews, as a product's does. A review that is edited keeps its id."""
    pairs = zip(ids, texts, strict=True)
    reviews = {(str(identity), str(text)) for identity, text in pairs if identity not in (None, "")}
    return len(reviews) >= _MANY_REVIEWS and len(reviews) >= 3 * len({identity for identity, _ in reviews})


def _on_scale(ratings: Sequence[Any], scale: float) -> list[float | None]:
    """Leaves out what is no rating on the scale. None is "unrated"."""
    numbers = []
    for rating in ratings:
        try:
            numbers.append(read_rating(rating, scale))
        except RatingError:
            continue
    return numbers


def are_ratings(values: Sequence[Any]) -> bool:
    """Whether at least half of the values are ratings, on one of the usual scales."""
    return bool(values) and any(2 * len(_on_scale(values, scale)) >= len(values) for scale in _SCALES)


def guess_scale(ratings: Sequence[Any], current: float = DEFAULT_SCALE) -> float:
    """The top of the scale that the ratings seem to be on. It is `current` if they fit that.

    >>> guess_scale([9, 10, 3], 5), guess_scale([4] * 30 + [99], 5), guess_scale([4] * 30, 10)
    (10, 5, 5)
    """
    fitting = [
        scale for scale in (*_SCALES, current) if len(_on_scale(ratings, scale)) >= _MOST * len(ratings)
    ]
    if not ratings or not fitting:
        return current
    highest = max(filter(None, _on_scale(ratings, current)), default=current)
    is_too_big = len(ratings) >= _MANY_RATINGS and highest <= current / 2
    return current if current in fitting and not is_too_big else min(fitting)
