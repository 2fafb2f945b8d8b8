import json

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tonewire.compiled.event_writer import Sources, each_as_json, write_events
from tonewire.compiled.packed import Packed

seeded = settings(derandomize=True, deadline=None)
texts = st.text(st.sampled_from('a,"\\[]{}\né\ud800'))
values = st.recursive(
    st.none() | st.integers() | texts,
    lambda inner: st.lists(inner) | st.dictionaries(texts, inner),
    max_leaves=5,
)


@seeded
@given(st.lists(st.binary(max_size=4)), st.integers(1, 300))
def test_parts_come_back_as_they_were_packed(parts, times):
    assert Packed.of(parts * times).parts() == parts * times


@seeded
@given(st.lists(st.tuples(values, st.integers(-(2**62), 2**63 - 1), values), max_size=5))
def test_an_event_holds_its_id_its_number_and_its_review(rows):
    ids, numbers, reviews = ([row[at] for row in rows] for at in range(3))
    sources = Sources(Packed.of([b'"line":']), np.zeros(len(rows), np.int64), np.array(numbers, np.int64))
    verdicts = Packed.of([b'"label":null'] * len(rows))
    written = write_events(each_as_json(ids), verdicts, sources, each_as_json(reviews), lines=True)
    assert list(map(json.loads, written.data.tobytes().splitlines())) == [
        {"id": identity, "label": None, "source": {"line": number}, "review": review}
        for identity, number, review in rows
    ]
