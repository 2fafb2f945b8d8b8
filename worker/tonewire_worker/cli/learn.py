"""`tonewire learn`: adapts a model to the stream's own feedback and ratings."""

import sys
import time
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

import tonewire
from tonewire.errors import TonewireError
from tonewire_worker.cli.model_output import check_model_output
from tonewire_worker.config.deployment import StreamSettings
from tonewire_worker.config.options import Duration, Flag, format_duration
from tonewire_worker.observe.terminal import printable

if TYPE_CHECKING:
    from tonewire.learning import Lesson
    from tonewire_worker.tools.learn import Examples


class Settings(StreamSettings):
    learned_model: Annotated[Path, Flag("FILE", name="output")]
    """Where to write the model, if it turns out better."""

    since: Duration = timedelta(days=7)
    """How far back to read the labelled and feedback topics."""

    ratings: bool = True
    """Learn from reviewers' own ratings too, where a review has no feedback."""

    max_examples: Annotated[int, Field(ge=1), Flag("N")] = 50_000
    """Use no more than this many: the newest, and feedback before ratings."""


def main(settings: Settings) -> int:
    from rich.console import Console

    from tonewire.learning import LEAST_EXAMPLES, learn
    from tonewire_worker.kafka import make_client
    from tonewire_worker.kafka.admin import Admin
    from tonewire_worker.tools.learn import gather, read_since

    if settings.max_examples < LEAST_EXAMPLES:
        raise TonewireError(f"--max-examples: a comparison needs at least {LEAST_EXAMPLES}.")
    check_model_output(settings.learned_model)
    current = tonewire.load(settings.model)
    since = max(0, int((time.time() - settings.since.total_seconds()) * 1000))
    with Admin(settings) as admin, Console(stderr=True).status("Reading the topics") as status:
        client, topic = make_client(settings), settings.feedback_topic
        events = read_since(admin, client, settings.output, since)
        feedback = read_since(admin, client, topic, since) if topic else ()
        examples = gather(events, feedback, settings, current.labels, settings.max_examples, settings.ratings)
        if causes := examples.unreadable_feedback:
            [(commonest, _)] = causes.most_common(1)
            note = f"Feedback left out as unreadable: {causes.total():,}. Most often: {commonest}"
            print(printable(note), file=sys.stderr)
        if len(examples.texts) < LEAST_EXAMPLES:
            raise TonewireError(_too_few(examples, settings, LEAST_EXAMPLES))
        lesson = learn(current, examples.texts, examples.labels, examples.unjudged, status.update)
    _report(examples, lesson, current.id)
    if lesson.model is None:
        print("The candidate is not better beyond chance, so nothing was written.")
    else:
        lesson.model.save(settings.learned_model)
        print(printable(f"Wrote {lesson.model.id} to {settings.learned_model}. Try it with --shadow-model."))
    return 0


def _too_few(examples: "Examples", settings: Settings, least: int) -> str:
    found = (
        f"the last {format_duration(settings.since)} of {settings.output} give {len(examples.texts)} "
        f"examples, and a comparison needs {least}."
    )
    if examples.without_text > len(examples.texts) + len(examples.unjudged):
        return (
            f"{found} Most events there hold no text. Check --text-field, and the worker's --output-fields."
        )
    if examples.unreadable_feedback.total() > examples.from_feedback:
        return f"{found} Most of the feedback is unreadable: give this command the worker's settings."
    return f"{found} Give a longer --since{'' if settings.feedback_topic else ', or a --feedback-topic'}."


def _report(examples: "Examples", lesson: "Lesson", current: str) -> None:
    rated = len(examples.texts) - examples.from_feedback
    print(f"Examples: {examples.from_feedback:,} from feedback, {rated:,} from ratings.")
    if lesson.assumed:
        print(f"The feedback is one-sided, so {lesson.assumed:,} uncorrected reviews count as right.")
    print(f"Accuracy of {current}: {lesson.right_before / lesson.examples:.1%}")
    print(f"Accuracy of the candidate, out of fold: {lesson.right_after / lesson.examples:.1%}")
    print(f"It fixes {lesson.fixed:,} and breaks {lesson.broken:,} (p = {lesson.p_value:.2g}).")
