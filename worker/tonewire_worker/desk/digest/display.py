"""The digest for a terminal, as Markdown and as JSON. Customers' words stay text in each."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from tonewire_worker.desk.digest import Complaint, Digest, DigestReview, Worsening, summarise
from tonewire_worker.observe.terminal import printable

Escape = Callable[[str], str]

_REPEATED = "The same words again and again, perhaps from one person"
# Punctuation that could start markup, a mention or an automatic link.
_MARKUP = re.compile(r"[\\`*_\[\]<>#|~&@$]|:(?=[/\w])|(?<=www)\.|^[-+=]|(?<=\d)[.)](?= )", re.IGNORECASE)


def as_json(digest: Digest) -> str:
    def entry(complaint: Complaint) -> dict[str, object]:
        return {
            "phrase": complaint.phrase,
            "count": complaint.count,
            "expected": round(complaint.expected, 1),
            "began": _moment(complaint.began).isoformat(timespec="seconds"),
            "segments": [each._asdict() for each in complaint.segments],
            "examples": complaint.examples,
            "wordings": complaint.wordings,
        }

    times = {"baseline_start": digest.baseline_start, "start": digest.start, "end": digest.end}
    whole = {
        "rising": list(map(entry, digest.rising)),
        "worsening": list(map(asdict, digest.worsening)),
        "repeated": list(map(entry, digest.repeated)),
        **{name: _moment(time).isoformat(timespec="seconds") for name, time in times.items()},
        "reviews": digest.reviews,
        "baseline_reviews": digest.baseline_reviews,
        "enough_history": digest.enough_history,
    }
    return json.dumps(whole, indent=2)


def as_text(digest: Digest) -> str:
    lines = [_periods(digest), "", _headline(digest)]
    for rank, complaint in enumerate(digest.rising, 1):
        lines += ["", f"{rank:>2}. {printable(complaint.phrase)}"]
        lines += [f"    {fact}" for fact in _facts(complaint, printable)]
        lines += [f"      > {printable(example)}" for example in complaint.examples]
    if digest.repeated:
        lines += ["", f"{_REPEATED}:", *(f"    {_repeat(each, printable)}" for each in digest.repeated)]
    if digest.worsening:
        lines += ["", "Getting worse:", *(f"    {_worse(each, printable)}" for each in digest.worsening)]
    return "\n".join(lines)


def as_markdown(digest: Digest) -> str:
    lines = [f"# {_headline(digest).rstrip('.:')}", "", _periods(digest)]
    for rank, complaint in enumerate(digest.rising, 1):
        lines += ["", f"## {rank}. {_escaped(complaint.phrase)}", ""]
        lines += [f"- {fact}" for fact in _facts(complaint, _escaped)]
        lines += [f"\n> {_escaped(example)}" for example in complaint.examples]
    if digest.repeated:
        lines += ["", f"## {_REPEATED}", "", *(f"- {_repeat(each, _escaped)}" for each in digest.repeated)]
    if digest.worsening:
        lines += ["", "## Getting worse", "", *(f"- {_worse(each, _escaped)}" for each in digest.worsening)]
    return "\n".join(lines)


def headlines(rows: Sequence[tuple[Any, ...]]) -> list[str]:
    """A line for each complaint that is rising in the last day. Each row is a `DigestReview`'s fields."""
    return list(map(_one_line, summarise(DigestReview(*row) for row in rows).rising))


def _one_line(complaint: Complaint) -> str:
    places = " and ".join(f"{each.segment} {each.value}" for each in complaint.segments)
    counts = f"{complaint.count:,} reviews, {_expected(complaint)} expected"
    return printable(f"“{complaint.phrase}”: {counts}" + f", on {places}" * bool(places))


def _escaped(text: str) -> str:
    r"""
    >>> print(_escaped("![x](https://example.org) <b> @all"))
    !\[x\](https\://example.org) \<b\> \@all
    """
    return _MARKUP.sub(r"\\\g<0>", printable(text))


def _moment(milliseconds: int) -> datetime:
    return datetime.fromtimestamp(max(milliseconds, 0) / 1000, UTC)


def _when(milliseconds: int) -> str:
    return f"{_moment(milliseconds):%Y-%m-%d %H:%M}"


def _periods(digest: Digest) -> str:
    return (
        f"{digest.reviews:,} reviews from {_when(digest.start)} to {_when(digest.end)} UTC, "
        f"against {digest.baseline_reviews:,} from {_when(digest.baseline_start)} on."
    )


def _headline(digest: Digest) -> str:
    if not digest.reviews:
        return "There is no review in this period."
    if not digest.enough_history:
        return "There are too few earlier reviews to compare with."
    if (count := len(digest.rising)) > 1:
        return f"{count} complaints are new or rising:"
    return "One complaint is new or rising:" if count else "No complaint is new or rising."


def _expected(complaint: Complaint) -> str:
    return f"{complaint.expected:,.{int(0 < complaint.expected < 10)}f}"


def _facts(complaint: Complaint, escape: Escape) -> list[str]:
    facts = [
        f"{complaint.count:,} reviews, against {_expected(complaint)} expected. "
        f"Began {_when(complaint.began)} UTC."
    ]
    facts += [
        f"{escape(each.segment)} = {escape(each.value)} in {each.share:.0%} of them, "
        f"against {each.usual_share:.0%} of other reviews."
        for each in complaint.segments
    ]
    if complaint.wordings:
        facts.append("Also as: " + "; ".join(f"“{escape(each)}”" for each in complaint.wordings))
    return facts


def _repeat(complaint: Complaint, escape: Escape) -> str:
    return " ".join([f"“{escape(complaint.phrase)}”:", *_facts(complaint, escape)])


def _worse(each: Worsening, escape: Escape) -> str:
    return (
        f"{escape(each.segment)} = {escape(each.value)}: {each.share:.0%} of {each.reviews:,} reviews "
        f"are negative, against {each.usual_share:.0%} before."
    )
