"""The short set of faults again, with a transformer as the model."""

from functools import partial

import pytest

import tonewire
from tests.faults.rig import Rig
from tests.integration import test_faults as short
from tests.support.transformer import make_transformer

pytest.importorskip("transformers")
pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _with_a_transformer(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_ASSETS_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path))
    folder = make_transformer(tmp_path / "tiny", ["negative", "neutral", "positive"])
    tonewire.load(folder)
    monkeypatch.setattr(short, "Rig", partial(Rig, model=folder))


test_kills = short.test_a_killed_replica_and_a_zombie_lose_and_double_nothing
test_broken_connections = short.test_broken_connections_and_a_killed_broker
test_changing_topics = short.test_changing_topics_and_an_input_written_in_transactions
