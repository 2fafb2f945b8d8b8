import json
import logging

import pytest

from tonewire_worker.observe.logs import QUIET_SECONDS, RepeatFilter, start_logging

log = logging.getLogger("tonewire_worker.test")


@pytest.fixture
def lines(capsys):
    handlers = logging.root.handlers[:]
    yield lambda: [json.loads(line) for line in capsys.readouterr().err.splitlines()]
    logging.root.handlers[:] = handlers


def test_a_bug_is_logged_without_its_message_which_may_quote_a_review(lines):
    start_logging("json", "debug")
    review = "my " + "address"
    try:
        raise KeyError(review)
    except KeyError:
        log.critical("bug", exc_info=True)
    logging.getLogger("kafka.producer").debug("Sending %s", review)
    [line] = lines()
    assert line["traceback"].endswith("KeyError") and review not in json.dumps(line)


def test_a_repeated_line_is_hushed_and_counted():
    repeats, spoken = RepeatFilter(), []
    for tenth in range(int(QUIET_SECONDS * 10) + 1):
        record = logging.makeLogRecord({"created": 1000 + tenth / 10, "msg": f"attempt {tenth}"})
        if repeats.filter(record):
            spoken.append(record.hushed)
    assert spoken == [0, QUIET_SECONDS * 10 - 1]


def test_a_new_cause_on_the_same_line_is_not_hushed_but_a_flood_of_them_is():
    repeats, causes = RepeatFilter(), ["timed out", "timed out", "refused", "no leader", "unknown topic"]
    records = [logging.makeLogRecord({"created": 1000, "msg": "%s", "args": (each,)}) for each in causes]
    assert [each.getMessage() for each in records if repeats.filter(each)] == [
        "timed out",
        "refused",
        "no leader",
    ]
