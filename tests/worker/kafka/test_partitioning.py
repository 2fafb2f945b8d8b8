from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st
from kafka.partitioner import murmur2

from tonewire_worker.kafka.partitioning import partitions_of, rounds
from tonewire_worker.kafka.records import Sends

seeded = settings(derandomize=True, deadline=None)


@seeded
@given(st.lists(st.binary(max_size=40)), st.integers(1, 200))
def test_keys_go_where_the_clients_own_hash_puts_them(keys, count):
    assert partitions_of(keys, count).tolist() == [(murmur2(key) & 0x7FFFFFFF) % count for key in keys]


@seeded
@given(st.lists(st.tuples(st.none() | st.binary(max_size=2), st.none() | st.binary(max_size=150))))
def test_rounds_keep_every_send_in_order_and_each_partition_within_a_batch(pairs):
    sends = [(key, value, None, None) for key, value in pairs]
    cut = rounds(Sends.of(sends), 3, 100)
    assert [send for each in cut for send in each] == sends
    for each in cut:
        places = partitions_of([key or b"" for key, *_ in each], 3).tolist()
        for place, count in Counter(places).items():
            held = sum(len(send[1] or b"") for send, at in zip(each, places, strict=True) if at == place)
            assert count == 1 or held <= 100
