"""What a review can be about, and the words that show it."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from functools import reduce
from os import PathLike
from pathlib import Path

import numpy as np

from tonewire.compiled.hashing import join
from tonewire.compiled.table import build_table
from tonewire.errors import TonewireError
from tonewire.evidence.mentions import MAX_TERM_TOKENS, Terms
from tonewire.limits import MAX_ASPECTS
from tonewire.text.settings import PipelineSettings
from tonewire.text.tokens import spell

EXAMPLE = Path(__file__).parent / "data" / "aspects.toml"


class Aspects:
    """Named topics, each with the words that show it. Make it once, and pass it to `Model.predict`.

    >>> import tonewire
    >>> aspects = Aspects({"seats": ["seat"], "staff": ["staff", "crew"]})
    >>> verdict = tonewire.load().predict(["Awful seats, but a lovely crew."], aspects)[0]
    >>> {name: (mention.label, mention.clause) for name, mention in verdict.aspects.items()}
    {'seats': ('negative', 'Awful seats'), 'staff': ('positive', 'a lovely crew')}
    """

    def __init__(self, terms: Mapping[str, Sequence[str]]) -> None:
        if not 1 <= len(terms) <= MAX_ASPECTS:
            raise TonewireError(f"give from 1 to {MAX_ASPECTS} aspects, not {len(terms)}")
        for name, words in terms.items():
            if not re.fullmatch(r"\w[\w &/-]{0,39}", name):
                raise TonewireError(f"the aspect {name!r:.60} needs a name of up to 40 letters and digits")
            if not isinstance(words, list | tuple) or set(map(type, words)) != {str}:
                raise TonewireError(f'the aspect {name} needs a list of words, such as ["fee", "cost"]')
        self.names = tuple(terms)
        self._terms = [tuple(words) for words in terms.values()]
        self._tables: dict[PipelineSettings, Terms] = {}

    def terms_for(self, settings: PipelineSettings) -> Terms:
        """The terms as a model with these settings reads them."""
        if settings not in self._tables:
            masks: dict[int, int] = {}
            longest = 1
            for bit, terms in enumerate(self._terms):
                for term in terms:
                    for hashes in self._forms(self.names[bit], term, settings):
                        key = reduce(join, hashes)
                        masks[key], longest = masks.get(key, 0) | 1 << bit, max(longest, len(hashes))
            # The table's two float32 columns hold the mask's bytes.
            values = np.array([*masks.values()], np.int64).view(np.float32).reshape(-1, 2)
            self._tables[settings] = Terms(build_table(np.array([*masks], np.int64), *values.T), longest)
        return self._tables[settings]

    @staticmethod
    def _forms(name: str, term: str, settings: PipelineSettings) -> list[list[int]]:
        term = term.strip()
        forms = [term, _plural(term.lower())]
        if not settings.lowercase:
            forms += [case(form) for form in forms for case in (str.lower, str.capitalize, str.upper)]
        hashes = [spell(form, settings)[0]["hash"].tolist() for form in forms]
        if not 1 <= len(hashes[0]) <= MAX_TERM_TOKENS:
            raise TonewireError(
                f"the term {term!r:.60} of the aspect {name} must have from 1 to {MAX_TERM_TOKENS} words "
                "that the model keeps"
            )
        return [form for form in hashes if len(form) == len(hashes[0])]


def _plural(term: str) -> str:
    """
    >>> [_plural(term) for term in ("seat", "delivery", "dish")]
    ['seats', 'deliveries', 'dishes']
    """
    if re.search(r"[^aeiou]y$", term):
        return term[:-1] + "ies"
    return term + ("es" if term.endswith(("s", "x", "ch", "sh")) else "s")


def read_aspects(source: str | PathLike[str]) -> Aspects:
    """From a TOML file with a list of words for each aspect, or `"example"` for the shipped list."""
    path = EXAMPLE if source == "example" else Path(source)
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return Aspects(content["aspects"] if isinstance(content.get("aspects"), dict) else content)
    except OSError as error:
        raise TonewireError(f"cannot read the aspects in {path}: {error.strerror}") from error
    except (ValueError, TonewireError) as error:
        raise TonewireError(f"cannot read the aspects in {path}: {error}") from error
