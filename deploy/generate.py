"""Writes the deployment files that are made from others: `python -m deploy.generate`."""

import json
from pathlib import Path
from textwrap import indent

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from deploy.grafana.customers import customers
from deploy.grafana.operations import operations
from deploy.grafana.quality import quality

DEPLOY = Path(__file__).parent
RULE_FILES = [
    DEPLOY / "prometheus" / "rules" / name for name in ("accuracy.yml", "alerts.yml", "segments.yml")
]

_RULE_HEAD = """\
# Made from ../prometheus/rules by `python -m deploy.generate`.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: tonewire
spec:
  groups:
"""


def generated() -> dict[Path, str]:
    files = {
        DEPLOY / "grafana" / "dashboards" / f"{make.__name__}.json": (
            json.dumps(make().build(), cls=JSONEncoder, indent=2, sort_keys=True) + "\n"
        )
        for make in (operations, quality, customers)
    }
    groups = "".join(path.read_text().partition("\ngroups:\n")[2] for path in RULE_FILES)
    return files | {DEPLOY / "kubernetes" / "prometheus-rule.yaml": _RULE_HEAD + indent(groups, "  ")}


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text)
