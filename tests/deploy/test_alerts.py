import yaml

from tests.deploy.files import ALERTS, DEPLOY, documented, output_of
from tests.support.programs import require_program

CASES = [DEPLOY / "prometheus" / "rules" / f"{name}.test.yml" for name in ("alerts", "segments")]
NAMES = [alert["alert"] for alert in ALERTS]


def test_the_configuration_and_its_rules_are_valid():
    output_of(require_program("promtool"), "check", "config", DEPLOY / "prometheus" / "prometheus.yml")


def test_the_alerts():
    output_of(require_program("promtool"), "test", "rules", *CASES)


def test_each_alert_has_a_case_that_fires_and_one_that_does_not():
    tests = [test for path in CASES for test in yaml.safe_load(path.read_text())["tests"]]
    cases = [case for test in tests for case in test.get("alert_rule_test", [])]
    outcomes = {(case["alertname"], bool(case["exp_alerts"])) for case in cases}
    assert outcomes == {(name, fires) for name in NAMES for fires in (True, False)}


def test_each_alert_points_at_its_entry_in_the_runbook():
    pages = ("runbook.md", "customers.md")
    entries = [(name, page) for page in pages for name in documented(page, r"^##+ (Tonewire\w+)")]
    links = [(alert["alert"], alert["annotations"]["runbook"]) for alert in ALERTS]
    assert links == [(name, f"docs/{page}#{name.lower()}") for name, page in entries]


def test_no_alert_reads_a_shadow_model():
    assert not [alert["alert"] for alert in ALERTS if "shadow" in alert["expr"]]
