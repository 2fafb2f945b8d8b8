import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client import CollectorRegistry, Histogram

from tonewire_worker.observe.metrics import BatchHistogram


@given(st.lists(st.lists(st.integers(0, 16).map(lambda n: n / 4), max_size=20), max_size=4))
def test_agrees_with_the_library_histogram(batches):
    ours, theirs = CollectorRegistry(), CollectorRegistry()
    series = BatchHistogram("h", "", [], [0.5, 1, 2.5], ours).labels()
    reference = Histogram("h", "", buckets=[0.5, 1, 2.5], registry=theirs)
    for batch in batches:
        series.observe_all(np.array(batch))
        for value in batch:
            reference.observe(value)
    [got], [expected] = ours.collect(), theirs.collect()
    assert got.samples == [sample for sample in expected.samples if sample.name != "h_created"]
