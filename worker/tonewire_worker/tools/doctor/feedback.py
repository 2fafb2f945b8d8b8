"""Tries the settings on a sample of feedback, and proposes better ones."""

from collections import Counter
from collections.abc import Collection, Sequence

from tonewire.files import Sample, guess_scale
from tonewire.labels import clean_label, guess_sentiment
from tonewire_worker.config.events import EventSettings
from tonewire_worker.events.decoder import Decoder, changed_row
from tonewire_worker.events.feedback import FeedbackReader
from tonewire_worker.kafka.records import Record
from tonewire_worker.tools.doctor import guess
from tonewire_worker.tools.doctor.guess import Proposal
from tonewire_worker.tools.doctor.report import Report, counted
from tonewire_worker.tools.doctor.reviews import attempt, changes, sample_keys, tell_causes

_LISTED, _LONGEST = 8, 30
_OWN_FIELDS = {"kind", "predicted", "model", "withdrawn"}


def check_feedback(
    settings: EventSettings,
    labels: Sequence[str],
    records: Sequence[Record],
    review_ids: Collection[str],
    report: Report,
) -> None:
    _try(settings, labels, records, report)
    proposal, unknown = propose(settings, labels, records, review_ids)
    if proposal:
        report.settings |= proposal
        report.fail("other settings fit these events better. With them:")
        settings = settings.model_copy(update=proposal)
        _try(settings, labels, records, report)
    if unknown:
        pairs = ",".join(f"{word[:_LONGEST]}=LABEL" for word in unknown[:_LISTED])
        report.detail(f"say what these mean: --feedback-label-map {pairs}")
    scale = settings.feedback_rating_scale or settings.rating_scale
    report.detail(
        f"id: {settings.feedback_id_field}; label: {settings.feedback_label_field}; "
        f"rating: {settings.feedback_rating_field}, out of {scale:g}"
    )


def _try(settings: EventSettings, labels: Sequence[str], records: Sequence[Record], report: Report) -> None:
    results, causes = attempt(FeedbackReader(settings, labels).read, records)
    tell_causes(causes, len(records), report)
    if found := Counter(result.label or "withdrawn" for result in results if result):
        shares = ", ".join(f"{count:,} {label}" for label, count in found.most_common())
        report.ok(f"{counted(found.total(), 'feedback event')}: {shares}")
    if kinds := Counter(result.kind for result in results if result and result.kind):
        report.detail(
            f"of which {' and '.join(counted(count, kind) for kind, count in sorted(kinds.items()))}"
        )


def propose(
    settings: EventSettings, labels: Sequence[str], records: Sequence[Record], review_ids: Collection[str]
) -> tuple[Proposal, list[str]]:
    """Better settings, and the labels whose meaning only the user knows."""
    decoder, reader = Decoder(settings), FeedbackReader(settings, labels)
    rows, _ = attempt(lambda record: changed_row(decoder.event(record, "")[0] or {}), records)
    # Taking `predicted` for the true label would make the model right every time.
    own = _OWN_FIELDS - {settings.feedback_label_field, settings.feedback_id_field}
    events = [row for row in rows if isinstance(row, dict) and row]
    fields = Sample([{name: value for name, value in event.items() if name not in own} for event in events])
    keys = sample_keys(settings, records)
    if not fields.rows:
        return {}, []
    label = guess.label_path(fields, settings.feedback_label_field)
    proposal: Proposal = {
        "feedback_id_field": guess.reference_path(fields, settings.feedback_id_field, keys, review_ids),
        "feedback_label_field": label,
    }
    words = Counter(clean_label(value) for value in fields.at(label) if not isinstance(value, dict | list))
    strange = [word for word, _ in words.most_common() if word and not reader.label_for(word)]
    meant = {word: known for word in strange if (known := reader.label_for(guess_sentiment(word)))}
    proposal["feedback_label_map"] = settings.feedback_label_map | meant
    if words.total() < len(fields.rows):
        rating = proposal["feedback_rating_field"] = guess.rating_path(fields, settings.feedback_rating_field)
        scale = settings.feedback_rating_scale or settings.rating_scale
        if (better := guess_scale(fields.at(rating), scale)) != scale:
            proposal["feedback_rating_scale"] = better
    return changes(settings, proposal), [word for word in strange if word not in meant]
