import pytest

from tests.support.events import FakeRegistry
from tests.support.web import serving


@pytest.fixture
def registry():
    fake = FakeRegistry()
    with serving(fake) as url:
        fake.settings = {"schema_registry_url": url + "/"}
        yield fake
