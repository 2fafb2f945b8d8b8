"""What goes into the full-text index, and how a search is put to it.

The index holds each review's words, and a made-up word, a tag, for each thing that it can be filtered by. So
any mix of search and filters is one intersection of sorted lists.
"""

import hashlib
import re
import unicodedata
from functools import lru_cache

# Marks (M) are part of a word, or Hindi and Thai would fall apart. Symbols (So) make emoji searchable.
TOKENIZER = "porter unicode61 remove_diacritics 0 categories 'L* N* M* So Co'"
MAX_TERMS = 12

# A private-use character. `indexed` drops it, so that no review or search can spell a tag.
_TAG = "\ue000"
# Latin and Greek accents, Hebrew and Arabic vowel signs, and characters that cannot be seen.
_IGNORED = re.compile(
    "[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u0640\u064b-\u065f\u0670"
    f"\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff{_TAG}]"
)
# Thai, Lao, Burmese, Khmer, kana, Chinese, Korean (which joins particles to its words) and emoji.
_UNSPACED = re.compile(
    "([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\U00020000-\U000323af\u00a9\u00ae\u00b0\u2190-\u2bff\U0001f000-\U0001faff])"
)
_QUOTES = str.maketrans("“”„«»\0", '""""" ')
_TERM = re.compile(r'(-?)(?:"([^"]*)"?|([^\s"]+))')
_SEARCHABLE_CATEGORIES = ("L", "N", "M", "So")


def indexed(text: str) -> str:
    """The text as the index takes it. In a script without spaces, each character is a word.

    >>> indexed("Très CHER").split(), indexed("app很好").split()
    (['tres', 'cher'], ['app', '很', '好'])
    """
    if text.isascii():
        return text
    bare = _IGNORED.sub("", unicodedata.normalize("NFKD", text).casefold())
    # Turkish has an i with no dot, whose capital is the ordinary I.
    return " ".join(_UNSPACED.split(unicodedata.normalize("NFC", bare).replace("ı", "i")))


@lru_cache(maxsize=65_536)
def tag(facet: str, value: str) -> str:
    """The word that stands for this value in the index. It ends in a digit, so stemming leaves it alone."""
    return f"{_TAG}{hashlib.blake2b(repr((facet, value)).encode(), digest_size=7).hexdigest()}0"


def terms(search: str) -> tuple[list[str], list[str]]:
    """The words and quoted phrases that a search wants, and those that it excludes with a minus.

    >>> terms('refund "QR code" -app')
    (['refund', 'QR code'], ['app'])
    """
    wanted, excluded = list[str](), list[str]()
    for minus, phrase, word in _TERM.findall(search.translate(_QUOTES)):
        term = phrase or word
        if any(unicodedata.category(each).startswith(_SEARCHABLE_CATEGORIES) for each in indexed(term)):
            (excluded if minus else wanted).append(term)
    return wanted, excluded


def as_phrase(term: str) -> str:
    """The term in FTS5's query language, in which nothing that a person types is an operator but a last `*`.

    >>> as_phrase("NOT"), as_phrase("rembours*")
    ('"NOT"', '"rembours"*')
    """
    quoted = '"' + indexed(term.rstrip("*")).replace('"', " ").strip() + '"'
    return quoted + "*" if term.endswith("*") else quoted
