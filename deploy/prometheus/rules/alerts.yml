# Each alert has an entry in docs/runbook.md. They need the recording rules of accuracy.yml.
groups:
  - name: tonewire-delivery
    rules:
      # Two replicas can export one partition for a moment, and a partition outlives its replica.
      - record: job_partition:tonewire_lag_records:max
        expr: max by (job, namespace, topic, partition) (tonewire_lag_records)
      - record: job_partition:tonewire_oldest_waiting_seconds:max
        expr: max by (job, namespace, topic, partition) (tonewire_oldest_waiting_seconds)
      - record: job_topic:tonewire_lag_records:sum
        expr: sum without (partition) (job_partition:tonewire_lag_records:max)

      # Not `up`, which leaves with its target. A deployment is known by having been seen in the last day.
      - alert: TonewireNoReplicaUp
        expr: |
          (
            group by (job, namespace) (last_over_time(tonewire_ready[1d]))
            unless on (job, namespace) tonewire_ready == 1
          )
          or on () absent(tonewire_ready)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No replica is up and ready, so no review is being labelled.
          runbook: docs/runbook.md#tonewirenoreplicaup

      # For 5 minutes the lag has never fallen, and the oldest record has aged with the clock.
      - alert: TonewireStalled
        expr: |
          job_partition:tonewire_lag_records:max
          and job_partition:tonewire_lag_records:max offset 5m > 0
          and resets(job_partition:tonewire_lag_records:max[5m]) == 0
          unless job_partition:tonewire_oldest_waiting_seconds:max
            - job_partition:tonewire_oldest_waiting_seconds:max offset 5m < 270
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Records are waiting, and none of them is being committed.
          runbook: docs/runbook.md#tonewirestalled

      - alert: TonewireLagGrowing
        expr: |
          job_topic:tonewire_lag_records:sum > 1000
          and deriv(job_topic:tonewire_lag_records:sum[10m]) > 0
          and max without (partition) (job_partition:tonewire_oldest_waiting_seconds:max) > 60
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Records come in faster than the replicas deal with them.
          runbook: docs/runbook.md#tonewirelaggrowing

      - record: job:tonewire_dead_letters:increase10m
        expr: sum by (job, namespace) (increase(tonewire_dead_letters_total[10m]))

      # The second half catches a burst that is a small share of a busy stream.
      - alert: TonewireDeadLettersSurging
        expr: |
          (job:tonewire_dead_letters:increase10m >= 20)
            > 0.05 * sum by (job, namespace) (increase(tonewire_reviews_total[10m]))
          or job:tonewire_dead_letters:increase10m
            > 500 + 2 * max_over_time(job:tonewire_dead_letters:increase10m[1h] offset 10m)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Dead letters have jumped, or are more than one for every 20 reviews labelled.
          runbook: docs/runbook.md#tonewiredeadletterssurging

      # Bad records never stop a replica, so this is how a changed format is told from a burst of junk.
      - alert: TonewireNothingReadable
        expr: |
          sum by (job, namespace) (increase(tonewire_dead_letters_total{reason!="invalid_feedback"}[10m])) >= 20
          unless sum by (job, namespace) (increase(tonewire_reviews_total[10m])) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: For 10 minutes every record has been a dead letter, and no review has been labelled.
          runbook: docs/runbook.md#tonewirenothingreadable

  # These read days of samples, so they run less often.
  - name: tonewire-quality
    interval: 1m
    rules:
      # The past is that of any model, so that a worse successor is caught. A model that has been replaced
      # is not judged. `last_over_time` bridges the gap that a replay of the ledger leaves.
      - alert: TonewireAccuracyDown
        expr: |
          (
            last_over_time(job:tonewire_rolling_accuracy:wilson_high[10m])
              < ignoring (model) group_left ()
              max without (model) (avg_over_time(job:tonewire_rolling_accuracy:wilson_low[7d] offset 1d)) - 0.03
            or last_over_time(job:tonewire_rolling_accuracy:wilson_high[10m]) < 0.5
          )
          and last_over_time(job:tonewire_rolling_samples:sum[10m]) >= 200
          and on (job, namespace, model) tonewire_reviews_total
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Rolling accuracy is below last week's by more than chance, or below one half. An abstention counts as wrong.
          runbook: docs/runbook.md#tonewireaccuracydown

      - alert: TonewireAccuracyWithheld
        expr: last_over_time(job:tonewire_rolling_withheld:sum{reason!="only_corrections"}[10m]) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: No accuracy is given, because the ids or the rating scale do not fit the settings.
          runbook: docs/runbook.md#tonewireaccuracywithheld

      # None was scored, where last week's share of the reviews would have been 20 or more.
      - alert: TonewireFeedbackQuiet
        expr: |
          sum by (job, namespace) (increase(tonewire_feedback_outcomes_total{outcome="scored"}[6h])) == 0
          and sum by (job, namespace) (increase(tonewire_reviews_total[6h]))
            * sum by (job, namespace) (increase(tonewire_feedback_outcomes_total{outcome="scored"}[7d] offset 6h))
            / (sum by (job, namespace) (increase(tonewire_reviews_total[7d] offset 6h)) > 0)
            >= 20
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Reviews are coming in, but no feedback has been scored for 6 hours.
          runbook: docs/runbook.md#tonewirefeedbackquiet

      - alert: TonewireNegativeShareSurging
        expr: |
          sum by (job, namespace) (increase(tonewire_reviews_total{label=~"(?i)negative"}[30m]))
            / (sum by (job, namespace) (increase(tonewire_reviews_total{label!="none"}[30m])) >= 100)
          > 0.15
            + sum by (job, namespace) (increase(tonewire_reviews_total{label=~"(?i)negative"}[1d] offset 1h))
            / (sum by (job, namespace) (increase(tonewire_reviews_total{label!="none"}[1d] offset 1h)) >= 500)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The share of negative reviews is 15 points above that of the day before.
          runbook: docs/runbook.md#tonewirenegativesharesurging
