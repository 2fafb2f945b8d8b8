import subprocess
from pathlib import Path

import pytest
import yaml

from tests.support.programs import require_program
from tests.worker.accuracy.worker import Worker, model_of, rated

RULES = Path(__file__).parents[3] / "deploy" / "prometheus" / "rules"


def check_rules(path):
    done = subprocess.run(
        [require_program("promtool"), "test", "rules", path], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_recording_rules():
    check_rules(RULES / "accuracy.test.yml")


def series(name, **labels):
    return name + "{" + ",".join(f'{key}="{value}"' for key, value in labels.items()) + "}"


def expecting(rule, rows, value, *labels):
    samples = [
        {"labels": series("", **{name: row[name] for name in labels}), "value": round(1e4 * value(row))}
        for row in rows
    ]
    return {"expr": f"round(1e4 * job:tonewire_{rule})", "eval_time": "1m", "exp_samples": samples}


def said(count, right, **more):
    return [{"id": n, "label": "positive" if n < right else "negative", **more} for n in range(count)]


@pytest.mark.parametrize(
    ("reviews", "feedback", "withheld"),
    [
        (
            [*rated(90), *({"id": n, "text": "zzz"} for n in range(9))],
            said(50, 40) + said(9, 0, kind="audit"),
            [],
        ),
        (rated(90), said(50, 10), []),
        (rated(90), said(50, 9), ["only_corrections"]),
        (rated(90), said(4, 0), []),
        (rated(90), said(5, 0), ["only_corrections"]),
        ([*rated(95), *({"id": -n, "text": "great", "rating": 8} for n in range(1, 6))], [], []),
        (
            [*rated(94), *({"id": -n, "text": "great", "rating": 8} for n in range(1, 7))],
            [],
            ["rating_scale"],
        ),
        (rated(19, ids=1), [], []),
        (rated(20, ids=1), said(1, 1), ["shared_ids"] * 2),
        (rated(100) + rated(19, ids=1), [], []),
        (rated(99) + rated(19, ids=1), [], ["shared_ids"]),
    ],
)
def test_prometheus_gives_what_the_command_gives_on_both_sides_of_each_limit(
    reviews, feedback, withheld, tmp_path
):
    worker = Worker(shadow=model_of("neg", "pos"))
    worker.label(reviews)
    worker.tell(feedback)
    report = worker.report()
    sound = [row for row in report["results"] if not row["withheld"]]
    unsound = [row | {"reason": row["withheld"]} for row in report["results"] if row["withheld"]]
    assert [row["reason"] for row in unsound] == withheld

    by, by_shadow = ("model", "source"), ("model", "live_model", "source")
    expected = [
        expecting("rolling_accuracy:ratio", sound, lambda row: row["accuracy"], *by),
        expecting("rolling_accuracy:wilson_low", sound, lambda row: row["accuracy_interval"][0], *by),
        expecting("rolling_accuracy:wilson_high", sound, lambda row: row["accuracy_interval"][1], *by),
        expecting("rolling_answered:ratio", sound, lambda row: row["share_answered"], *by),
        expecting("rolling_baseline:ratio", sound, lambda row: row["majority_baseline"], *by),
        expecting("rolling_macro_f1:ratio", sound, lambda row: row["macro_f1"], *by),
        expecting("rolling_withheld:sum", unsound, lambda row: row["reviews"], *by, "reason"),
        expecting("shadow_accuracy:ratio", report["shadows"], lambda row: row["accuracy"], *by_shadow),
    ]
    scraped = [sample for family in worker.metrics.registry.collect() for sample in family.samples]
    inputs = [{"series": series(s.name, **s.labels), "values": f"{float(s.value)}x2"} for s in scraped]
    test = {"interval": "1m", "input_series": inputs, "promql_expr_test": expected}
    (tmp_path / "test.yml").write_text(
        yaml.safe_dump({"rule_files": [str(RULES / "accuracy.yml")], "tests": [test]})
    )
    check_rules(tmp_path / "test.yml")
