"""`tonewire learn`: adapts a model to the stream's own feedback and ratings."""

import re
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from tonewire.errors import TonewireError
from tonewire_worker.cli.training_options import check_model_output
from tonewire_worker.config.deployment import StreamSettings
from tonewire_worker.config.options import Duration, Flag, format_duration
from tonewire_worker.observe.terminal import printable

if TYPE_CHECKING:
    from tonewire_worker.tools.learn import FoundExamples


class Settings(StreamSettings):
    """The worker's settings, and what to learn from."""

    learned_model: Annotated[Path, Flag("FILE", name="output")]
    """Where to write the model, if it turns out better. Its id starts with this file's name."""

    since: Duration = timedelta(days=7)
    """How far back to read the labelled and feedback topics."""

    ratings: bool = True
    """Learn from reviewers' own ratings too, where a review has no feedback."""

    max_examples: Annotated[int, Field(ge=1), Flag("N")] = 50_000
    """Use no more than this many: the newest, and feedback before ratings."""


def main(settings: Settings) -> int:
    from rich.console import Console

    from tonewire.learning import LEAST_EXAMPLES, learn, require_adaptable
    from tonewire_worker.kafka import make_client
    from tonewire_worker.kafka.admin import Admin
    from tonewire_worker.kafka.span import read_between
    from tonewire_worker.tools.learn import describe, gather

    if settings.max_examples < LEAST_EXAMPLES:
        raise TonewireError(f"--max-examples: a comparison needs at least {LEAST_EXAMPLES}.")
    check_model_output(settings.learned_model)
    current = settings.load_model()
    require_adaptable(current)
    since = datetime.fromtimestamp(max(0, time.time() - settings.since.total_seconds()), UTC)
    with Admin(settings) as admin, Console(stderr=True).status("Reading the topics") as status:
        client, topic = make_client(settings), settings.feedback_topic
        events = read_between(client, admin, settings.output, since)
        feedback = read_between(client, admin, topic, since) if topic else ()
        examples = gather(events, feedback, settings, current.labels, settings.max_examples, settings.ratings)
        if causes := examples.unreadable_feedback:
            [(commonest, _)] = causes.most_common(1)
            examples.notes.append(
                f"Feedback left out as unreadable: {causes.total():,}. Most often: {commonest}"
            )
        for note in examples.notes:
            print(printable(note), file=sys.stderr)
        if len(examples.chosen) < LEAST_EXAMPLES:
            raise TonewireError(_too_few(examples, settings, LEAST_EXAMPLES))
        texts, labels, *_ = zip(*examples.chosen, strict=True)
        lesson = learn(
            current,
            texts,
            labels,
            examples.unjudged,
            status.update,
            corrections=examples.extra_corrections(),
            name=_name_for(settings.learned_model),
        )
    print(printable(describe(examples, lesson, current.id), keep_lines=True))
    if lesson.model is None:
        print("The candidate is not better beyond chance, so nothing was written.")
    else:
        lesson.model.save(settings.learned_model)
        print(printable(f"Wrote {lesson.model.id} to {settings.learned_model}. Try it with --shadow-model."))
    return 0


def _name_for(output: Path) -> str:
    """The file's name, as far as a model's id can hold it. It never passes for the bundled model.

    >>> [_name_for(Path(name)) for name in ("out/shop v2.model", "default.model", "default-2", "店")]
    ['shop-v2', 'learned', 'learned-2', 'learned']
    """
    name = "-".join(re.findall(r"[A-Za-z0-9]+", output.stem))
    return re.sub(r"^(default|linear)\b", "learned", name)[:40] or "learned"


def _too_few(examples: "FoundExamples", settings: Settings, least: int) -> str:
    found = (
        f"the last {format_duration(settings.since)} of {settings.output} give {len(examples.chosen)} "
        f"examples, and a comparison needs {least}."
    )
    if examples.without_text > len(examples.chosen) + len(examples.unjudged):
        return (
            f"{found} Most events there hold no text. Check --text-field, and the worker's --output-fields."
        )
    if examples.unreadable_feedback.total() > len(examples.chosen):
        return f"{found} Most of the feedback is unreadable: give this command the worker's settings."
    return f"{found} Give a longer --since{'' if settings.feedback_topic else ', or a --feedback-topic'}."
