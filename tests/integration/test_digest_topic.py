import json
import time

import pytest

from tests.support.kafka import unique
from tests.worker.test_digest import BLANK, END, incident, ordinary
from tonewire_worker.cli.main import main


@pytest.mark.parametrize("client", ["kafka-python", "librdkafka"])
def test_it_reads_the_labelled_topic_by_the_reviews_own_times(kafka, topics, client, capsys):
    topic, shift = unique("reviews"), int(time.time() * 1000) - END
    events = [
        {
            "id": review.id,
            "label": review.label,
            "source": {"timestamp": review.time + shift},
            "review": {"said": {"body": review.text}, "trip": review.segments},
        }
        for review in ordinary(a_day=200) + incident(BLANK)
    ]
    topics.create(f"{topic}.labelled", 3)
    topics.write(f"{topic}.labelled", events)
    command = ["digest", "--json", "--bootstrap-servers", kafka.bootstrap_servers, "--client", client]
    command += ["--input-topic", topic, "--segment", "route=trip.route"]

    assert main([*command, "--text-field", "said.body"]) == 0
    [entry] = json.loads(capsys.readouterr().out)["rising"]
    assert "QR code" in entry["phrase"] and (entry["count"], entry["segments"][0]["value"]) == (12, "C")
    assert main(command) == 2
    assert "--text-field" in capsys.readouterr().err
