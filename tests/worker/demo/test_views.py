import io

import orjson
import pytest
from rich.cells import cell_len
from rich.console import Console

from tonewire.labels import SENTIMENTS
from tonewire_worker.dev.demo.tally import Arrival, Tally
from tonewire_worker.dev.demo.views import Screen, review_line, status_line

METRICS = """\
# TYPE tonewire_rolling_feedback gauge
tonewire_rolling_feedback{actual="positive",model="m",partition="0",predicted="positive",source="feedback"} 2
tonewire_rolling_feedback{actual="positive",model="m",partition="1",predicted="positive",source="feedback"} 1
tonewire_rolling_feedback{actual="neutral",model="m",partition="1",predicted="negative",source="feedback"} 1
tonewire_rolling_feedback{actual="neutral",model="m",partition="1",predicted="neutral",source="rating"} 50.0
tonewire_feedback_total{actual="neutral",model="m",predicted="neutral",source="feedback"} 70.0
"""


def labelled(text, label="negative", **more):
    event = {"id": "r", "label": label, "review": {"text": text}, "source": {"timestamp": 0}}
    if label:
        event |= {"confidence": 0.714, "evidence": [{"text": text[:20], "weight": -1.94}]}
    return Arrival.read(orjson.dumps(event | more))


def draw(reviews, width=120, height=30):
    tally = Tally(SENTIMENTS)
    tally.add(reviews, now=0)
    tally.read_accuracy(METRICS)
    screen = Screen(tally, "A note from [red]my[/] file.", "127.0.0.1:1")
    screen.add(reviews, now=0)
    console = Console(file=io.StringIO(), width=width, height=height, color_system=None)
    console.print(screen)
    return console.file.getvalue()


def test_the_matrix_adds_up_partitions_and_leaves_ratings_out():
    tally = Tally(SENTIMENTS)
    tally.read_accuracy(METRICS)
    assert set(tally.matrix.cells()) == {("positive", "positive", 3), ("neutral", "negative", 1)}
    tally.read_accuracy(METRICS.replace('predicted="negative"', 'predicted="none"'))
    assert tally.accuracy() == "75.0% on 4 reviews with feedback, 75% answered"


def test_plain_lines_give_the_evidence_or_the_reason():
    assert review_line(labelled("not good", mixed=True)) == "negative  71%  not good  [mixed: not good -1.9]"
    assert (
        review_line(labelled("zzz", None, reason="no_known_words")) == "none           zzz  [no known words]"
    )


def test_what_is_unknown_is_not_shown_as_zero():
    assert status_line(Tally(["positive"])) == (
        "-- 0 labelled; positive n/a, none n/a; rolling accuracy: no feedback yet"
    )


def test_throughput_forgets_the_past():
    tally = Tally(SENTIMENTS)
    for second in range(30):
        tally.add([labelled("x")] * (100 if second < 20 else 10), now=second)
    assert tally.throughput == 10


def test_reviews_stay_text():
    review = labelled("[/x] :smile: \x1b[2J\nnext")
    for shown in (draw([review]), review_line(review)):
        assert "[/x] :smile: \\x1b[2J next" in shown
        assert "\x1b" not in shown
    assert "[red]my[/]" in draw([review])


@pytest.mark.parametrize(("width", "height"), [(80, 24), (60, 20), (200, 60)])
def test_the_figures_stay_on_screen_however_much_arrives(width, height):
    lines = draw([labelled("音質 👍 long " * 200)] * 300, width, height).splitlines()
    assert len(lines) == height - 1
    assert max(map(cell_len, lines)) <= width
    assert any("75.0% on 4 reviews" in line for line in lines)
    assert "A note" in lines[-1]
