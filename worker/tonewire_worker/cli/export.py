"""`tonewire export`: the labelled topic as a table."""

import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from tonewire.errors import TonewireError
from tonewire.files import display_name, open_table, replacing, table_format
from tonewire_worker.config.deployment import Moment, StreamSettings
from tonewire_worker.config.options import Flag
from tonewire_worker.observe.terminal import printable

if TYPE_CHECKING:
    from tonewire_worker.tools.export import Export


class Settings(StreamSettings):
    """The settings of `tonewire export`."""

    export_output: Annotated[Path, Flag("FILE", name="output")]
    """The .csv, .tsv, .xlsx or .parquet file to write."""

    export_since: Annotated[Moment | None, Flag("WHEN", name="since")] = None
    """Reviews from this date or time (UTC unless it says otherwise), or from so long ago, such as 7d."""

    export_until: Annotated[Moment | None, Flag("WHEN", name="until")] = None
    """Reviews from before this date or time."""


def main(settings: Settings) -> int:
    from tonewire_worker.kafka import make_client
    from tonewire_worker.kafka.admin import Admin
    from tonewire_worker.kafka.span import milliseconds, read_between
    from tonewire_worker.tools.export import Export

    since, until, output = settings.export_since, settings.export_until, settings.export_output
    if (format := table_format(output)) is None:
        raise TonewireError("--output: end the file's name with .csv, .tsv, .xlsx or .parquet.")
    if since and until and since >= until:
        raise TonewireError("--until must be later than --since. A date stands for its first moment.")
    span = {name: milliseconds(moment) for name, moment in (("since", since), ("until", until)) if moment}
    with (
        closing(Export(settings, **span)) as export,
        replacing(output) as file,
        open_table(file, format) as table,
    ):
        with Admin(settings) as admin:
            client = make_client(settings)
            # A review is labelled after it is written, and may be edited or judged long after `until`.
            export.add_labelled(read_between(client, admin, settings.output, since))
            if settings.feedback_topic:
                export.add_feedback(read_between(client, admin, settings.feedback_topic))
        for batch in export.tables():
            table.write(batch)
    notes = [f"Reviews written to {display_name(output)}: {table.rows:,}.", *table.notes]
    print(
        printable("\n".join([*notes, *_left_out(export, table.rows, settings)]), keep_lines=True),
        file=sys.stderr,
    )
    return 0


def _left_out(export: "Export", rows: int, settings: Settings) -> list[str]:
    notes = export.named_fields.notes()
    if export.events_in_span > rows:
        notes.append(
            f"Left out as deleted, or as earlier versions of an id: {export.events_in_span - rows:,}."
        )
    if export.other_records:
        notes.append(f"Records in {settings.output} that are no labelled events: {export.other_records:,}.")
    if causes := export.unreadable_feedback:
        notes.append(
            f"Feedback left out as unreadable: {causes.total():,}. Most often: {causes.most_common(1)[0][0]}"
        )
    if not settings.feedback_topic:
        notes.append("For a column of human labels, give --feedback-topic.")
    return notes
