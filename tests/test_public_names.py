"""What the user docs of release 0.1.0 name keeps working, and every public class says what it is for."""

import ast
import pkgutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
RELEASED_NAMES = """
    tonewire.Aspects tonewire.Model tonewire.Verdict tonewire.Verdicts tonewire.load tonewire.read_aspects
    tonewire.errors.TonewireError tonewire.limits.MAX_TEXT_BYTES tonewire.explanation.explain
    tonewire.evaluation.study.evaluate tonewire.learning.learn
    tonewire.files.Columns tonewire.files.read_labelled tonewire.files.read_reviews
    tonewire.training.TrainingOptions tonewire.training.train
    tonewire.pipeline.hashing.SEED tonewire.pipeline.hashing.extend tonewire.pipeline.hashing.finish
    tonewire_worker.broker.Cluster tonewire_worker.broker.NodeSpec
"""


@pytest.mark.parametrize("name", RELEASED_NAMES.split())
def test_a_released_name_can_be_imported(name):
    assert pkgutil.resolve_name(name) is not None


def test_every_public_class_has_a_docstring():
    sources = [*ROOT.glob("core/**/*.py"), *ROOT.glob("worker/**/*.py")]
    bare = [
        f"{path.relative_to(ROOT)}: {node.name}"
        for path in sources
        for node in ast.parse(path.read_text(encoding="utf-8")).body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_") and not ast.get_docstring(node)
    ]
    assert sources and not bare, "\n".join(bare)
