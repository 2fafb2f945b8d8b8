import pytest

from tests.worker.desk.rig import Rig


@pytest.fixture
def make_desk(tmp_path_factory):
    rigs = []

    def make(**settings):
        rigs.append(Rig(tmp_path_factory.mktemp("desk"), **settings))
        return rigs[-1]

    yield make
    for rig in rigs:
        rig.store.close()


@pytest.fixture
def desk(make_desk):
    return make_desk()
