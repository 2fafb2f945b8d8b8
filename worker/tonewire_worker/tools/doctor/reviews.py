"""Tries the settings on a sample of reviews, and proposes better ones."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from tonewire.model import Model
from tonewire_worker.config.events import EventSettings
from tonewire_worker.errors import BadData
from tonewire_worker.events.decoder import Decoder
from tonewire_worker.events.doubts import Doubt
from tonewire_worker.events.envelopes import is_change
from tonewire_worker.events.framing import unframed
from tonewire_worker.events.keys import read_key
from tonewire_worker.events.paths import NO_FIELD, is_in_key
from tonewire_worker.events.review import Review, ReviewReader
from tonewire_worker.kafka.records import Record
from tonewire_worker.tools.doctor import guess
from tonewire_worker.tools.doctor.guess import Fields, Proposal
from tonewire_worker.tools.doctor.report import Report, counted

Result = TypeVar("Result")

_SHOWN, _EXCERPT = 3, 70
_DOUBTS: dict[Doubt, str] = {
    "no_id": "no id, so feedback cannot find them",
    "no_text_field": "a rating and no text field",
    "unusable_rating": "a rating that is no number on the scale, so they are not scored",
    "unavailable_text": "Debezium's placeholder for a text, so they get no label. See REPLICA IDENTITY FULL",
}
# Without these the labels, or the accuracy, would be wrong. Without the others they would only be poorer.
_VITAL = {"debezium", "plain_text", "text_field", "rating_scale"}


def attempt(read: Callable[[Record], Result], records: Sequence[Record]) -> tuple[list[Result], Counter[str]]:
    """What could be read, and why the rest could not."""
    results, causes = [], Counter[str]()
    for record in records:
        try:
            results.append(read(record))
        except BadData as error:
            causes[error.detail] += 1
    return results, causes


def tell_causes(causes: Counter[str], total: int, report: Report) -> None:
    if causes:
        report.fail(
            f"{causes.total():,} of {total:,} would be dead letters", fatal=2 * causes.total() >= total
        )
        for cause, count in causes.most_common(_SHOWN):
            report.detail(f"{count:,}: {cause}")


def sample_keys(settings: EventSettings, records: Sequence[Record]) -> list[Any]:
    decoder = Decoder(settings)
    keys, _ = attempt(lambda record: read_key(decoder, record), [r for r in records if r.value is not None])
    return [key for key in keys if key is not None]


def changes(settings: EventSettings, proposal: Proposal) -> Proposal:
    return {name: value for name, value in proposal.items() if value != getattr(settings, name)}


def check_reviews(
    settings: EventSettings, model: Model, records: Sequence[Record], report: Report
) -> list[Review]:
    """Gives the reviews as the best settings read them."""
    reviews = _try(settings, records, report)
    if proposal := propose(settings, records):
        report.settings |= proposal
        report.fail(
            "other settings fit these events better. With them:", fatal=not _VITAL.isdisjoint(proposal)
        )
        settings = settings.model_copy(update=proposal)
        reviews = _try(settings, records, report)
    _show(settings, model, reviews, report)
    return reviews


def _try(settings: EventSettings, records: Sequence[Record], report: Report) -> list[Review]:
    reader = ReviewReader(settings)
    results, causes = attempt(reader.read, records)
    reviews = [result for result in results if isinstance(result, tuple)]
    tell_causes(causes, len(records), report)
    if reviews or not causes:
        rest = len(results) - len(reviews)
        report.ok(counted(len(reviews), "review") + (f" and {counted(rest, 'tombstone')}" if rest else ""))
    for doubt, count in reader.doubts.items():
        # Any stream has a few ratings on their own.
        if doubt != "no_text_field" or count == len(reviews):
            report.warn(f"{count:,} with {_DOUBTS[doubt]}")
    return reviews


def _show(settings: EventSettings, model: Model, reviews: Sequence[Review], report: Report) -> None:
    if not reviews:
        return
    paths = {"id": settings.id_field, "text": ", ".join(settings.text_field), "title": settings.title_field}
    paths["rating"] = f"{settings.rating_field}, out of {settings.rating_scale:g}"
    if settings.plain_text:
        paths = {
            "id": settings.id_field if is_in_key(settings.id_field) else NO_FIELD,
            "text": "the whole value",
        }
    report.detail("; ".join(f"{role}: {path}" for role, path in paths.items()))
    report.detail(f"copied to the output: {', '.join(settings.output_fields or ['every field'])}")
    verdicts = model.predict([review[1] for review in reviews])
    labelled = [place for place, index in enumerate(verdicts.label_indices) if index >= 0]
    for place in (labelled or range(len(reviews)))[-_SHOWN:]:
        (identity, text, _, _), verdict = reviews[place], verdicts[place]
        said = (
            f"{verdict.label} {verdict.confidence:.2f}" if verdict.label else f"no label ({verdict.reason})"
        )
        excerpt = text if len(text) <= _EXCERPT else text[: _EXCERPT - 3] + "..."
        report.detail(f"{str(identity)[:_EXCERPT]}  {said:<13}  {excerpt}")
    abstentions = Counter(verdict.reason for verdict in verdicts if verdict.reason not in (None, "no_text"))
    if 2 * abstentions.total() > len(reviews):
        report.warn(
            f"the model abstains on {abstentions.total():,} of them ({', '.join(map(str, abstentions))})"
        )


def propose(settings: EventSettings, records: Sequence[Record]) -> Proposal:
    """The settings that differ from these and fit better. Empty if these fit, or none would."""
    proposal = _format(settings, records)
    found, _ = attempt(ReviewReader(settings.model_copy(update=proposal)).unwrap, records)
    fields, keys = (
        Fields([each[0] for each in found if isinstance(each, tuple)]),
        sample_keys(settings, records),
    )
    if fields.events:
        proposal["id_field"] = guess.id_path(fields, settings.id_field, keys)
    if fields.events and not proposal["plain_text"]:
        texts = guess.text_paths(fields, settings.text_field, [settings.title_field, proposal["id_field"]])
        rating = guess.rating_path(fields, settings.rating_field)
        proposal |= {
            "text_field": texts,
            "title_field": guess.title_path(fields, settings.title_field, texts),
        }
        proposal["rating_field"] = rating
        proposal["rating_scale"] = guess.rating_scale(fields.at(rating), settings.rating_scale)
    return changes(settings, proposal)


def _format(settings: EventSettings, records: Sequence[Record]) -> Proposal:
    decoder, values = Decoder(settings), [record for record in records if record.value]
    found, _ = attempt(lambda record: decoder.event(record, "")[0], values)
    events = [event for event in found if event]
    if 2 * len(events) > len(values):
        return {
            "plain_text": False,
            "debezium": settings.debezium or 2 * sum(map(is_change, events)) > len(events),
        }
    if 2 * sum(map(_is_prose, values)) > len(values):
        return {"plain_text": True, "debezium": False}
    return {"plain_text": settings.plain_text}


def _is_prose(record: Record) -> bool:
    """Broken JSON and XML are UTF-8 too."""
    schema, body = unframed(record, record.value or b"", "value")
    with suppress(UnicodeDecodeError):
        text = body.decode("utf-8-sig").lstrip()
        return schema is None and not text.startswith(("{", "[", "<")) and "".join(text.split()).isprintable()
    return False
