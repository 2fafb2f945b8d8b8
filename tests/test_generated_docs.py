"""The pages that are generated from the code, or that restate it, are up to date."""

import json
import re
import runpy
from pathlib import Path

import pytest

from tests.worker.events.reading import read
from tonewire_worker.config.deployment import StreamSettings
from tonewire_worker.events.labelled import LabelledEvent
from tonewire_worker.tools.doctor.cluster import needed_grants

DOCS = Path(__file__).parents[1] / "docs"
PAGES = runpy.run_path(str(DOCS / "generate.py"))["pages"]()


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_a_generated_page_is_current(path):
    assert path.read_text(encoding="utf-8") == PAGES[path], "Run `python docs/generate.py`."


@pytest.mark.parametrize("page", ["attach.md", "events.md", "security.md"])
def test_a_page_names_only_flags_that_exist(page):
    text = re.sub(r"(?m)^\s*kafka-.*$", "", (DOCS / page).read_text(encoding="utf-8"))
    known = set(re.findall(r"--[a-z-]+", PAGES[DOCS / "settings.md"]))
    assert {flag.replace("--no-", "--") for flag in re.findall(r"(?<![\w-])--[a-z][a-z-]+", text)} <= known


@pytest.mark.parametrize("page", sorted(DOCS.glob("*.md")), ids=lambda path: path.name)
def test_a_pages_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = DOCS / (name or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_the_listed_acls_are_those_that_the_doctor_grants():
    rows = re.findall(
        r"(?m)^\| (topic|group|transactional id) `(.*?)`.*?\| (.*?) \|", (DOCS / "security.md").read_text()
    )
    listed = {(kind.replace(" ", "-"), name, tuple(rights.split(", "))) for kind, name, rights in rows}
    assert listed == set(needed_grants(StreamSettings(feedback_topic="reviews.feedback")))


def test_the_example_events_fit_their_models():
    review, labelled = re.findall(r"```json\n(.*?)```", (DOCS / "events.md").read_text(), re.DOTALL)[:2]
    assert read(review.encode())[0] == "r-1"
    assert LabelledEvent.model_validate_json(labelled, extra="forbid").review == json.loads(review)
