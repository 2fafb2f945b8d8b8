import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tonewire.compiled.table import FIRST_VALUE, MISSING, build_table, contents, find


@numba.njit
def rows_of(table, keys):
    return np.array([find(table, key) for key in keys])


def check(keys, others):
    keys, others = np.array(keys, np.int64), np.array([0, *others], np.int64)
    table = build_table(keys, np.arange(len(keys)))
    assert table.rows[rows_of(table, keys), FIRST_VALUE].tolist() == list(range(len(keys)))
    assert ((rows_of(table, others) != MISSING) == np.isin(others, keys)).all()
    assert not table.rows[MISSING, FIRST_VALUE:].any()
    found, numbers = contents(table)
    assert (found.tolist(), numbers[:, 0].tolist()) == (np.sort(keys).tolist(), np.argsort(keys).tolist())


key = st.integers(1, 2**63 - 1) | st.integers(1, 50)


@settings(derandomize=True, deadline=None)
@given(st.lists(key, unique=True), st.lists(key))
def test_the_table_finds_its_keys_and_no_other(keys, others):
    check(keys, others)


@pytest.mark.parametrize("step", [1, 2**20, 2**32, 2**45])
def test_keys_that_are_no_hashes_find_room_too(step):
    keys = np.arange(1, 100_001) * step
    check(keys, keys + 1)
