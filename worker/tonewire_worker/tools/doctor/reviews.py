"""Tries the settings on a sample of reviews, and proposes better ones."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from tonewire.files import NO_FIELD, Sample, are_shared, from_mongodb, guess_scale, listing
from tonewire.model import Model
from tonewire_worker.config.events import EventSettings, is_in_key
from tonewire_worker.config.personal_data import is_personal
from tonewire_worker.errors import BadData
from tonewire_worker.events import strict_json
from tonewire_worker.events.decoder import Decoder, is_change, other_framing
from tonewire_worker.events.fields import embedded
from tonewire_worker.events.review import Doubt, ReviewReader, Reviews
from tonewire_worker.kafka.records import Record, Records
from tonewire_worker.tools.doctor import guess
from tonewire_worker.tools.doctor.guess import Proposal
from tonewire_worker.tools.doctor.report import Report, as_flags, counted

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
_CONTACT = re.compile(r"[^\s@]{1,64}@[^\s@.]+\.[^\s@]+|\+\d[\d ()-]{7,20}")
# An event as a program prints it: JSON, XML, those in quotes or in Base64, or Java's `Struct{id=1,...}`.
_SERIALISED = re.compile(r"""(?:b?["'])?[\\"']*[{\[<]|eyJ[\w+/=-]+$|[\w.$]+[({\[]\w+=""")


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
    keys, _ = attempt(decoder.key, [r for r in records if r.value is not None])
    return [key for key in keys if key is not None]


def changes(settings: EventSettings, proposal: Proposal) -> Proposal:
    return {name: value for name, value in proposal.items() if value != getattr(settings, name)}


def check_reviews(
    settings: EventSettings, model: Model, records: Sequence[Record], report: Report
) -> Reviews:
    """Gives the reviews as the best settings read them."""
    reviews = _try(settings, records, report)
    if proposal := propose(settings, records):
        report.settings |= proposal
        report.fail(
            "other settings fit these events better. With them:", fatal=not _VITAL.isdisjoint(proposal)
        )
        settings = settings.model_copy(update=proposal)
        reviews = _try(settings, records, report)
    if reviews.ids:
        _show_fields(settings, report)
        _show_verdicts(model, reviews, report)
        _check_segments(settings, reviews, report)
        _check_personal_data(settings, reviews, report)
    return reviews


def _try(settings: EventSettings, records: Sequence[Record], report: Report) -> Reviews:
    reviews, aside = ReviewReader(settings).read_all(Records.of(records))
    causes = Counter(cause.detail for cause in aside.values() if isinstance(cause, BadData))
    tell_causes(causes, len(records), report)
    if reviews.ids or not causes:
        tombstones = len(aside) - causes.total()
        rest = f" and {counted(tombstones, 'tombstone')}" if tombstones else ""
        report.ok(counted(len(reviews.ids), "review") + rest)
    for doubt, count in reviews.doubts.items():
        # Any stream has a few ratings on their own.
        if doubt != "no_text_field" or count == len(reviews.ids):
            report.warn(f"{count:,} with {_DOUBTS[doubt]}")
    if are_shared(reviews.ids, reviews.texts):
        ids = counted(len(set(reviews.ids)), "id")
        report.warn(f"they share {ids}, so each would replace another in the accuracy. See --id-field")
    return reviews


def _show_fields(settings: EventSettings, report: Report) -> None:
    paths = {"id": settings.id_field, "text": ", ".join(settings.text_field), "title": settings.title_field}
    paths["rating"] = f"{settings.rating_field}, out of {settings.rating_scale:g}"
    if settings.plain_text:
        paths = {
            "id": settings.id_field if is_in_key(settings.id_field) else NO_FIELD,
            "text": "the whole value",
        }
    report.detail("; ".join(f"{role}: {path}" for role, path in paths.items()))
    dropped = f" but {', '.join(settings.drop_fields)}" if settings.drop_fields else ""
    report.detail(f"copied to the output: {', '.join(settings.output_fields or ['every field'])}{dropped}")


def _show_verdicts(model: Model, reviews: Reviews, report: Report) -> None:
    verdicts = model.predict(reviews.texts)
    labelled = [row for row, index in enumerate(verdicts.label_indices) if index >= 0]
    for row in (labelled or range(len(verdicts)))[-_SHOWN:]:
        text, verdict = reviews.texts[row], verdicts[row]
        said = (
            f"{verdict.label} {verdict.confidence:.2f}" if verdict.label else f"no label ({verdict.reason})"
        )
        excerpt = text if len(text) <= _EXCERPT else text[: _EXCERPT - 3] + "..."
        report.detail(f"{str(reviews.ids[row])[:_EXCERPT]}  {said:<13}  {excerpt}")
    abstentions = Counter(verdict.reason for verdict in verdicts if verdict.reason not in (None, "no_text"))
    if 2 * abstentions.total() > len(verdicts):
        report.warn(
            f"the model abstains on {abstentions.total():,} of them ({', '.join(map(str, abstentions))})"
        )


def _check_segments(settings: EventSettings, reviews: Reviews, report: Report) -> None:
    for name, column in reviews.segments.items():
        values = [value for value in column if value is not None]
        if not values:
            report.warn(f"segment {name}: no review has text or a number at `{settings.segment[name]}`")
        else:
            report.ok(
                f"segment {name}: {counted(len(set(values)), 'value')} in {counted(len(values), 'review')}"
            )


def _check_personal_data(settings: EventSettings, reviews: Reviews, report: Report) -> None:
    """Names the fields, and never shows their values."""
    sample, texts = (
        _sample(strict_json.parse_all(reviews.copies)),
        (settings.title_field, *settings.text_field),
    )
    paths = [
        # A path with no place in it reaches into every item of a list.
        path.replace(".0.", ".")
        for path, values in sample.values.items()
        if values
        and path not in texts
        and (_is_named_personal(path, values) or any(map(_is_contact, values)))
    ]
    if paths:
        report.warn(f"these look like personal data, and are copied to the output: {listing(paths)}")
        dropped = (*(settings.drop_fields or ()), *guess.writable(paths))
        report.detail(f"to leave them out: {as_flags({'drop_fields': dropped})}")


def _is_named_personal(path: str, values: Sequence[Any]) -> bool:
    return is_personal(path) and not isinstance(values[0], bool)


def _is_contact(value: Any) -> bool:
    """Whether it is an e-mail address or an international telephone number, or a list with one."""
    items = value if isinstance(value, list) else [value]
    return any(isinstance(item, str) and len(item) < 255 and _CONTACT.fullmatch(item) for item in items)


def _sample(events: Sequence[Any]) -> Sample:
    """The events as the worker's paths see them, with embedded JSON and MongoDB's typed values opened."""
    return Sample(
        [{name: _untyped(embedded(value)) for name, value in event.items()} for event in events if event]
    )


def _untyped(value: Any) -> Any:
    value = from_mongodb(value)
    return {name: _untyped(inner) for name, inner in value.items()} if isinstance(value, dict) else value


def propose(settings: EventSettings, records: Sequence[Record]) -> Proposal:
    """The settings that differ from these and fit better. Empty if these fit, or none would."""
    proposal = _format(settings, records)
    found, _ = attempt(ReviewReader(settings.model_copy(update=proposal)).unwrap, records)
    sample, texts = _sample([each[0] for each in found if isinstance(each, tuple)]), settings.text_field
    if sample.rows and not proposal["plain_text"]:
        texts = guess.text_paths(sample, texts, [settings.title_field, settings.id_field])
        rating = guess.rating_path(sample, settings.rating_field, texts[0])
        proposal |= {
            "id_field": settings.id_field,
            "text_field": texts,
            "title_field": guess.title_path(sample, settings.title_field, texts),
            "rating_field": rating,
            "rating_scale": guess_scale(sample.at(rating), settings.rating_scale),
        }
    if sample.rows:
        proposal["id_field"] = guess.id_path(
            sample, settings.id_field, sample_keys(settings, records), texts[0]
        )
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
    if 2 * sum(_is_prose(decoder, record) for record in values) > len(values):
        return {"plain_text": True, "debezium": False}
    return {"plain_text": settings.plain_text}


def _is_prose(decoder: Decoder, record: Record) -> bool:
    """Broken JSON and XML are UTF-8 too."""
    with suppress(BadData):
        text = (decoder.text(record) or "").lstrip()
        return not (other_framing(record) or _SERIALISED.match(text)) and "".join(text.split()).isprintable()
    return False
