# promtool test rules alerts.test.yml
# In each case, one job has the trouble, and the others have something that only looks like it.
rule_files:
  - alerts.yml
evaluation_interval: 1m

tests:
  - name: no replica up
    interval: 1m
    input_series:
      - {series: 'tonewire_ready{job="gone",instance="a"}', values: 1x4 stale}
      - {series: 'tonewire_ready{job="unready",instance="a"}', values: 1x4 0x10}
      - {series: 'tonewire_ready{job="shrunk",instance="a"}', values: 1x4 stale}
      - {series: 'tonewire_ready{job="shrunk",instance="b"}', values: 1x15}
      - {series: 'tonewire_ready{job="restarted",instance="a"}', values: 1x4 0 0 1x8}
    alert_rule_test:
      - {alertname: TonewireNoReplicaUp, eval_time: 7m, exp_alerts: []}
      - alertname: TonewireNoReplicaUp
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: gone, severity: critical}
            exp_annotations: &no_replica
              summary: No replica is up and ready, so no review is being labelled.
              runbook: docs/runbook.md#tonewirenoreplicaup
          - {exp_labels: {job: unready, severity: critical}, exp_annotations: *no_replica}

  - name: no replica was ever up
    interval: 1m
    input_series: []
    alert_rule_test:
      - alertname: TonewireNoReplicaUp
        eval_time: 5m
        exp_alerts: [{exp_labels: {severity: critical}, exp_annotations: *no_replica}]

  - name: stalled
    interval: 1m
    input_series:
      - {series: 'tonewire_lag_records{job="stuck",topic="t",partition="0"}', values: 5x15}
      - {series: 'tonewire_oldest_waiting_seconds{job="stuck",topic="t",partition="0"}', values: 0+60x15}
      - {series: 'tonewire_lag_records{job="stuck",topic="t",partition="1"}', values: 0x15}
      - {series: 'tonewire_oldest_waiting_seconds{job="stuck",topic="t",partition="1"}', values: 0x15}
      # Nothing was ever fetched, so the age is unknown.
      - {series: 'tonewire_lag_records{job="silent",topic="t",partition="0"}', values: 5+5x15}
      - {series: 'tonewire_lag_records{job="busy",topic="t",partition="0"}', values: 40x15}
      - {series: 'tonewire_oldest_waiting_seconds{job="busy",topic="t",partition="0"}', values: 0.2x15}
      # Records that were all written in one moment, a day ago.
      - {series: 'tonewire_lag_records{job="backfill",topic="t",partition="0"}', values: 900000-50000x15}
      - {series: 'tonewire_oldest_waiting_seconds{job="backfill",topic="t",partition="0"}', values: 86400+60x15}
    alert_rule_test:
      - {alertname: TonewireStalled, eval_time: 2m, exp_alerts: []}
      - alertname: TonewireStalled
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: stuck, topic: t, partition: "0", severity: critical}
            exp_annotations: &stalled
              summary: Records are waiting, and none of them is being committed.
              runbook: docs/runbook.md#tonewirestalled
          - {exp_labels: {job: silent, topic: t, partition: "0", severity: critical}, exp_annotations: *stalled}

  - name: lag growing
    interval: 1m
    input_series:
      - {series: 'tonewire_lag_records{job="slow",topic="t",partition="0"}', values: 0+2000x30}
      - {series: 'tonewire_oldest_waiting_seconds{job="slow",topic="t",partition="0"}', values: 0+20x30}
      - {series: 'tonewire_lag_records{job="recovering",topic="t",partition="0"}', values: 90000-2000x30}
      - {series: 'tonewire_oldest_waiting_seconds{job="recovering",topic="t",partition="0"}', values: 900-20x30}
      - {series: 'tonewire_lag_records{job="rush",topic="t",partition="0"}', values: 2000+100x30}
      - {series: 'tonewire_oldest_waiting_seconds{job="rush",topic="t",partition="0"}', values: 0.3x30}
    alert_rule_test:
      - {alertname: TonewireLagGrowing, eval_time: 10m, exp_alerts: []}
      - alertname: TonewireLagGrowing
        eval_time: 25m
        exp_alerts:
          - exp_labels: {job: slow, topic: t, severity: warning}
            exp_annotations:
              summary: Records come in faster than the replicas deal with them.
              runbook: docs/runbook.md#tonewirelaggrowing

  - name: dead letters surging
    interval: 1m
    input_series:
      - {series: 'tonewire_dead_letters_total{job="burst",reason="malformed"}', values: 0x18 1000x11}
      - {series: 'tonewire_reviews_total{job="burst",label="positive"}', values: 0+100000x30}
      - {series: 'tonewire_dead_letters_total{job="broken",reason="malformed"}', values: 0x10 0+100x19}
      - {series: 'tonewire_reviews_total{job="broken",label="positive"}', values: 0+100x10 1000x19}
      - {series: 'tonewire_dead_letters_total{job="large",reason="malformed"}', values: 0+100x30}
      - {series: 'tonewire_reviews_total{job="large",label="positive"}', values: 0+100000x30}
      - {series: 'tonewire_dead_letters_total{job="small",reason="malformed"}', values: 0+1x30}
      - {series: 'tonewire_reviews_total{job="small",label="positive"}', values: 0+2x30}
    alert_rule_test:
      - {alertname: TonewireDeadLettersSurging, eval_time: 10m, exp_alerts: []}
      - alertname: TonewireDeadLettersSurging
        eval_time: 25m
        exp_alerts:
          - exp_labels: {job: broken, severity: warning}
            exp_annotations: &surging
              summary: Dead letters have jumped, or are more than one for every 20 reviews labelled.
              runbook: docs/runbook.md#tonewiredeadletterssurging
          - {exp_labels: {job: burst, severity: warning}, exp_annotations: *surging}
      - {alertname: TonewireNothingReadable, eval_time: 15m, exp_alerts: []}
      - alertname: TonewireNothingReadable
        eval_time: 25m
        exp_alerts:
          - exp_labels: {job: broken, severity: critical}
            exp_annotations:
              summary: For 10 minutes every record has been a dead letter, and no review has been labelled.
              runbook: docs/runbook.md#tonewirenothingreadable

  # 312 steps are 26 hours.
  - name: accuracy down
    interval: 5m
    input_series:
      # A worse model is promoted. A replay leaves a gap while the alert is pending.
      - {series: 'job:tonewire_rolling_accuracy:wilson_low{job="worse",model="old"}', values: 0.84x300}
      - {series: 'job:tonewire_rolling_accuracy:wilson_high{job="worse",model="new"}', values: _x305 0.7x4 stale 0.7x3}
      - {series: 'job:tonewire_rolling_samples:sum{job="worse",model="new"}', values: _x305 900x4 stale 900x3}
      - {series: 'tonewire_reviews_total{job="worse",model="new"}', values: _x305 1x8}
      - {series: 'job:tonewire_rolling_accuracy:wilson_high{job="never-good",model="m"}', values: _x305 0.4x8}
      - {series: 'job:tonewire_rolling_samples:sum{job="never-good",model="m"}', values: _x305 900x8}
      - {series: 'tonewire_reviews_total{job="never-good",model="m"}', values: _x305 1x8}
      - {series: 'job:tonewire_rolling_accuracy:wilson_low{job="few",model="m"}', values: 0.84x300}
      - {series: 'job:tonewire_rolling_accuracy:wilson_high{job="few",model="m"}', values: _x305 0.4x8}
      - {series: 'job:tonewire_rolling_samples:sum{job="few",model="m"}', values: _x305 199x8}
      - {series: 'tonewire_reviews_total{job="few",model="m"}', values: _x305 1x8}
      - {series: 'job:tonewire_rolling_accuracy:wilson_low{job="chance",model="m"}', values: 0.84x300}
      - {series: 'job:tonewire_rolling_accuracy:wilson_high{job="chance",model="m"}', values: _x305 0.83x8}
      - {series: 'job:tonewire_rolling_samples:sum{job="chance",model="m"}', values: _x305 900x8}
      - {series: 'tonewire_reviews_total{job="chance",model="m"}', values: _x305 1x8}
      - {series: 'job:tonewire_rolling_accuracy:wilson_high{job="rolled-back",model="bad"}', values: _x305 0.4x8}
      - {series: 'job:tonewire_rolling_samples:sum{job="rolled-back",model="bad"}', values: _x305 900x8}
      - {series: 'tonewire_reviews_total{job="rolled-back",model="good"}', values: _x305 1x8}
    alert_rule_test:
      - {alertname: TonewireAccuracyDown, eval_time: 25h, exp_alerts: []}
      - alertname: TonewireAccuracyDown
        eval_time: 26h
        exp_alerts:
          - exp_labels: {job: worse, model: new, severity: warning}
            exp_annotations: &accuracy
              summary: Rolling accuracy is below last week's by more than chance, or below one half. An abstention counts as wrong.
              runbook: docs/runbook.md#tonewireaccuracydown
          - {exp_labels: {job: never-good, model: m, severity: warning}, exp_annotations: *accuracy}

  - name: accuracy withheld
    interval: 5m
    input_series:
      - {series: 'job:tonewire_rolling_withheld:sum{job="ids",reason="shared_ids"}', values: 40x12}
      - {series: 'job:tonewire_rolling_withheld:sum{job="desk",reason="only_corrections"}', values: 40x12}
    alert_rule_test:
      - {alertname: TonewireAccuracyWithheld, eval_time: 20m, exp_alerts: []}
      - alertname: TonewireAccuracyWithheld
        eval_time: 40m
        exp_alerts:
          - exp_labels: {job: ids, reason: shared_ids, severity: warning}
            exp_annotations:
              summary: No accuracy is given, because the ids or the rating scale do not fit the settings.
              runbook: docs/runbook.md#tonewireaccuracywithheld

  - name: feedback gone quiet
    interval: 30m
    input_series:
      - {series: 'tonewire_reviews_total{job="quiet"}', values: 0+100x20}
      - {series: 'tonewire_feedback_outcomes_total{job="quiet",outcome="scored"}', values: 0+10x6 60x13}
      - {series: 'tonewire_reviews_total{job="flowing"}', values: 0+100x20}
      - {series: 'tonewire_feedback_outcomes_total{job="flowing",outcome="scored"}', values: 0+10x20}
      - {series: 'tonewire_reviews_total{job="night"}', values: 0+100x6 600x13}
      - {series: 'tonewire_feedback_outcomes_total{job="night",outcome="scored"}', values: 0+10x6 60x13}
      - {series: 'tonewire_reviews_total{job="never-had-any"}', values: 0+100x20}
      - {series: 'tonewire_feedback_outcomes_total{job="never-had-any",outcome="scored"}', values: 0x20}
    alert_rule_test:
      - {alertname: TonewireFeedbackQuiet, eval_time: 8h, exp_alerts: []}
      - alertname: TonewireFeedbackQuiet
        eval_time: 10h
        exp_alerts:
          - exp_labels: {job: quiet, severity: warning}
            exp_annotations:
              summary: Reviews are coming in, but no feedback has been scored for 6 hours.
              runbook: docs/runbook.md#tonewirefeedbackquiet

  - name: negative share surging
    interval: 5m
    input_series:
      - {series: 'tonewire_reviews_total{job="angry",label="negative"}', values: 0+10x36 440+80x11}
      - {series: 'tonewire_reviews_total{job="angry",label="positive"}', values: 0+90x48}
      - {series: 'tonewire_reviews_total{job="always-sour",label="negative"}', values: 0+70x48}
      - {series: 'tonewire_reviews_total{job="always-sour",label="positive"}', values: 0+30x48}
      - {series: 'tonewire_reviews_total{job="few",label="negative"}', values: 0+10x36 365+5x11}
      - {series: 'tonewire_reviews_total{job="few",label="positive"}', values: 0+90x36 3241+1x11}
      - {series: 'tonewire_reviews_total{job="shadowed",label="negative"}', values: 0+10x48}
      - {series: 'tonewire_reviews_total{job="shadowed",label="positive"}', values: 0+90x48}
      - {series: 'tonewire_shadow_reviews_total{job="shadowed",label="negative"}', values: 0x36 100+100x11}
    alert_rule_test:
      - {alertname: TonewireNegativeShareSurging, eval_time: 3h, exp_alerts: []}
      - alertname: TonewireNegativeShareSurging
        eval_time: 3h50m
        exp_alerts:
          - exp_labels: {job: angry, severity: warning}
            exp_annotations:
              summary: The share of negative reviews is 15 points above that of the day before.
              runbook: docs/runbook.md#tonewirenegativesharesurging
