# Made from ../prometheus/rules by `python -m deploy.generate`.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: tonewire
spec:
  groups:
    - name: tonewire-accuracy
      rules:
        # Two replicas can export one partition for a moment. This picks the one that has read furthest,
        # and is empty unless every partition has a replica that is done replaying it.
        - record: instance_partition:tonewire_ledger_offset:owner
          expr: |
            topk by (job, namespace, partition) (1, tonewire_ledger_offset and tonewire_ledger_ready == 1)
            and on (job, namespace) (
              count by (job, namespace) (count by (job, namespace, partition) (tonewire_ledger_ready == 1))
              == max by (job, namespace) (tonewire_ledger_partitions)
            )

        # Counts.
        - record: job:tonewire_rolling_feedback:sum
          expr: |
            sum by (job, namespace, model, source, predicted, actual) (
              tonewire_rolling_feedback
              and on (job, namespace, instance, partition) instance_partition:tonewire_ledger_offset:owner
            )
        - record: job:tonewire_rolling_abstentions:sum
          expr: |
            sum by (job, namespace, model, source) (
              tonewire_rolling_abstentions
              and on (job, namespace, instance, partition) instance_partition:tonewire_ledger_offset:owner
            )
        - record: job:tonewire_rolling_reviews:sum
          expr: |
            sum by (job, namespace, model) (
              tonewire_rolling_reviews
              and on (job, namespace, instance, partition) instance_partition:tonewire_ledger_offset:owner
            )
        - record: job:tonewire_rolling_covered_reviews:sum
          expr: |
            sum by (job, namespace, model, source) (
              tonewire_rolling_covered_reviews
              and on (job, namespace, instance, partition) instance_partition:tonewire_ledger_offset:owner
            )
        - record: job:tonewire_rolling_reviews_without_text:sum
          expr: |
            sum by (job, namespace, model) (
              tonewire_rolling_reviews_without_text
              and on (job, namespace, instance, partition) instance_partition:tonewire_ledger_offset:owner
            )
        - record: job:tonewire_rolling_corrections:sum
          expr: |
            sum by (job, namespace, model) (
              tonewire_rolling_corrections
              and on (job, namespace, instance, partition) instance_partition:tonewire_ledger_offset:owner
            )
        - record: job:tonewire_rolling_shared_id_reviews:sum
          expr: |
            sum by (job, namespace, model) (
              tonewire_rolling_shared_id_reviews
              and on (job, namespace, instance, partition) instance_partition:tonewire_ledger_offset:owner
            )
        - record: job:tonewire_rolling_ratings_beyond_scale:sum
          expr: |
            sum by (job, namespace, source) (
              tonewire_rolling_ratings_beyond_scale
              and on (job, namespace, instance, partition) instance_partition:tonewire_ledger_offset:owner
            )
        - record: job:tonewire_feedback_waiting:sum
          expr: |
            sum by (job, namespace) (
              tonewire_feedback_waiting
              and on (job, namespace, instance, partition) instance_partition:tonewire_ledger_offset:owner
            )
        - record: job:tonewire_ledger_held_seconds:min
          expr: |
            min by (job, namespace) (
              tonewire_ledger_held_seconds
              and on (job, namespace, instance, partition) instance_partition:tonewire_ledger_offset:owner
            )
        - record: job:tonewire_ledger_sample:ratio
          expr: |
            avg by (job, namespace) (
              tonewire_ledger_sample_ratio
              and on (job, namespace, instance, partition) instance_partition:tonewire_ledger_offset:owner
            )
        - record: job:tonewire_rolling_samples:sum
          expr: sum without (predicted, actual) (job:tonewire_rolling_feedback:sum)

        # Counts for each class: how often it was the truth, the answer, and both.
        - record: job_class:tonewire_rolling_actual:sum
          expr: |
            sum without (predicted, actual) (
              label_replace(job:tonewire_rolling_feedback:sum, "class", "$1", "actual", "(.*)")
            )
        - record: job_class:tonewire_rolling_predicted:sum
          expr: |
            sum without (predicted, actual) (
              label_replace(job:tonewire_rolling_feedback:sum{predicted!="none"}, "class", "$1", "predicted", "(.*)")
            )
            or 0 * job_class:tonewire_rolling_actual:sum
        # PromQL cannot compare two labels, so the diagonal is the cells that match a made-up one.
        - record: job_class:tonewire_rolling_correct:sum
          expr: |
            sum without (predicted, actual) (
              label_replace(job:tonewire_rolling_feedback:sum, "class", "$1", "predicted", "(.*)")
              and ignoring (predicted)
              label_replace(job_class:tonewire_rolling_actual:sum, "actual", "$1", "class", "(.*)")
            )
            or 0 * job_class:tonewire_rolling_predicted:sum

        - record: job:tonewire_rolling_correct:sum
          expr: sum without (class) (job_class:tonewire_rolling_correct:sum)
        - record: job:tonewire_rolling_answered:sum
          expr: |
            sum without (predicted, actual) (job:tonewire_rolling_feedback:sum{predicted!="none"})
            or 0 * job:tonewire_rolling_samples:sum

        # Where an accuracy would mislead, the number of reviews that it would be of, and why. The limits
        # are those of worker/tonewire_worker/accuracy/soundness.py.
        - record: job:tonewire_rolling_withheld:sum
          expr: |
            label_replace(
              job:tonewire_rolling_samples:sum > 0 and ignoring (source) (
                job:tonewire_rolling_shared_id_reviews:sum >= 20
                and job:tonewire_rolling_shared_id_reviews:sum > 0.2 * job:tonewire_rolling_reviews:sum
              ),
              "reason", "shared_ids", "", ""
            )
            or ignoring (reason) label_replace(
              job:tonewire_rolling_samples:sum > 0 and ignoring (model) job:tonewire_rolling_ratings_beyond_scale:sum > 0.05 * (
                job:tonewire_rolling_ratings_beyond_scale:sum + sum without (model) (job:tonewire_rolling_samples:sum)
              ),
              "reason", "rating_scale", "", ""
            )
            or ignoring (reason) label_replace(
              job:tonewire_rolling_samples:sum{source="feedback"}
              and job:tonewire_rolling_answered:sum >= 5
              and job:tonewire_rolling_correct:sum < 0.2 * job:tonewire_rolling_answered:sum,
              "reason", "only_corrections", "", ""
            )

        # Ratios. Each is absent while it has nothing to divide by, or is withheld. An abstention counts as wrong.
        - record: job:tonewire_rolling_accuracy:ratio
          expr: |
            job:tonewire_rolling_correct:sum / (job:tonewire_rolling_samples:sum > 0)
            unless ignoring (reason) job:tonewire_rolling_withheld:sum
        - record: job:tonewire_rolling_answered:ratio
          expr: |
            job:tonewire_rolling_answered:sum / job:tonewire_rolling_samples:sum
            and job:tonewire_rolling_accuracy:ratio
        # The 95% Wilson interval: z is 1.959964, and its square 3.841459.
        - record: job:tonewire_rolling_accuracy:wilson_centre
          expr: |
            (job:tonewire_rolling_accuracy:ratio * job:tonewire_rolling_samples:sum + 3.841459 / 2)
            / (job:tonewire_rolling_samples:sum + 3.841459)
        - record: job:tonewire_rolling_accuracy:wilson_margin
          expr: |
            1.959964 * sqrt(
              job:tonewire_rolling_accuracy:ratio * (1 - job:tonewire_rolling_accuracy:ratio)
              * job:tonewire_rolling_samples:sum + 3.841459 / 4
            )
            / (job:tonewire_rolling_samples:sum + 3.841459)
        - record: job:tonewire_rolling_accuracy:wilson_low
          expr: |
            clamp_min(
              job:tonewire_rolling_accuracy:wilson_centre - job:tonewire_rolling_accuracy:wilson_margin, 0
            )
        - record: job:tonewire_rolling_accuracy:wilson_high
          expr: |
            clamp_max(
              job:tonewire_rolling_accuracy:wilson_centre + job:tonewire_rolling_accuracy:wilson_margin, 1
            )
        - record: job:tonewire_rolling_baseline:ratio
          expr: |
            max without (class) (job_class:tonewire_rolling_actual:sum)
            / job:tonewire_rolling_samples:sum
            and job:tonewire_rolling_accuracy:ratio
        - record: job_class:tonewire_rolling_precision:ratio
          expr: |
            job_class:tonewire_rolling_correct:sum / (job_class:tonewire_rolling_predicted:sum > 0)
            and ignoring (class) job:tonewire_rolling_accuracy:ratio
        - record: job_class:tonewire_rolling_recall:ratio
          expr: |
            job_class:tonewire_rolling_correct:sum / (job_class:tonewire_rolling_actual:sum > 0)
            and ignoring (class) job:tonewire_rolling_accuracy:ratio
        - record: job_class:tonewire_rolling_f1:ratio
          expr: |
            2 * job_class:tonewire_rolling_correct:sum
            / ((job_class:tonewire_rolling_actual:sum > 0) + job_class:tonewire_rolling_predicted:sum)
            and ignoring (class) job:tonewire_rolling_accuracy:ratio
        - record: job:tonewire_rolling_macro_f1:ratio
          expr: avg without (class) (job_class:tonewire_rolling_f1:ratio)
        - record: job:tonewire_rolling_coverage:ratio
          expr: |
            job:tonewire_rolling_covered_reviews:sum
            / ignoring (source) group_left () (job:tonewire_rolling_reviews:sum > 0)

        # A shadow model, and the live one on the very same feedback.
        - record: job:tonewire_rolling_shadow_feedback:sum
          expr: |
            sum by (job, namespace, model, source, predicted, actual) (
              tonewire_rolling_shadow_feedback
              and on (job, namespace, instance, partition) instance_partition:tonewire_ledger_offset:owner
            )
        - record: job:tonewire_rolling_shadow_pairs:sum
          expr: |
            sum by (job, namespace, model, live_model, source, right) (
              tonewire_rolling_shadow_pairs
              and on (job, namespace, instance, partition) instance_partition:tonewire_ledger_offset:owner
            )
            unless on (job, namespace, live_model, source)
            label_replace(job:tonewire_rolling_withheld:sum, "live_model", "$1", "model", "(.*)")
        - record: job:tonewire_shadow_samples:sum
          expr: sum without (right) (job:tonewire_rolling_shadow_pairs:sum)
        - record: job:tonewire_shadow_accuracy:ratio
          expr: |
            (
              sum without (right) (job:tonewire_rolling_shadow_pairs:sum{right=~"both|shadow"})
              or 0 * job:tonewire_shadow_samples:sum
            )
            / (job:tonewire_shadow_samples:sum > 0)
        - record: job:tonewire_shadow_live_accuracy:ratio
          expr: |
            (
              sum without (right) (job:tonewire_rolling_shadow_pairs:sum{right=~"both|live"})
              or 0 * job:tonewire_shadow_samples:sum
            )
            / (job:tonewire_shadow_samples:sum > 0)
        - record: job:tonewire_shadow_answered:ratio
          expr: |
            sum without (predicted, actual) (job:tonewire_rolling_shadow_feedback:sum{predicted!="none"})
            / (sum without (predicted, actual) (job:tonewire_rolling_shadow_feedback:sum) > 0)
        - record: job:tonewire_shadow_disagreement:ratio_rate5m
          expr: |
            sum by (job, namespace, model, live_model) (rate(tonewire_shadow_disagreements_total[5m]))
            / (sum by (job, namespace, model, live_model) (rate(tonewire_shadow_reviews_total[5m])) > 0)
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
    - name: tonewire-segments
      # The first two rules give each minute's reviews, and the rest add those up. So it must be 1m.
      interval: 1m
      rules:
        # Not `increase`, which would miss the reviews that a new value's series starts with.
        # A minute behind, since a scrape is stored some time after its timestamp. The rule would not see one that is
        # under way, and a minute later would take it as counted. `last_over_time` keeps a stopped replica's last scrapes.
        - record: job_label:tonewire_segment_reviews:increase1m
          expr: |
            sum by (job, namespace, segment, value, label) (
              last_over_time(tonewire_segment_reviews_total[5m] offset 1m)
                - last_over_time(tonewire_segment_reviews_total[1h] offset 2m) >= 0
              or last_over_time(tonewire_segment_reviews_total[5m] offset 1m)
            )
        # Aspects are ranked like the values of a segment: by the share of all reviews that complain of each.
        - record: job:tonewire_aspect_complaints:increase1m
          expr: |
            sum by (job, namespace, value) (label_replace(
              last_over_time(tonewire_aspects_total{label=~"(?i)negative"}[5m] offset 1m)
                - last_over_time(tonewire_aspects_total[1h] offset 2m) >= 0
              or last_over_time(tonewire_aspects_total{label=~"(?i)negative"}[5m] offset 1m),
              "value", "$1", "aspect", "(.*)"
            ))
          labels: {segment: (aspect)}

        - record: job:tonewire_segment_reviews:increase1m
          expr: |
            sum without (label) (job_label:tonewire_segment_reviews:increase1m{label=~"(?i)negative"})
            or job:tonewire_aspect_complaints:increase1m
          labels: {reviews: negative}
        - record: job:tonewire_segment_reviews:increase1m
          expr: |
            sum without (label) (job_label:tonewire_segment_reviews:increase1m{label!="none"})
            or 0 * job:tonewire_aspect_complaints:increase1m + on (job, namespace) group_left ()
              sum by (job, namespace) (job_label:tonewire_segment_reviews:increase1m{segment="language"})
          labels: {reviews: labelled}

        # A busy value shows a rise within minutes, and a quiet one needs a day.
        - record: job:tonewire_segment_reviews:recent
          expr: sum_over_time(job:tonewire_segment_reviews:increase1m[5m])
          labels: {window: 5m}
        - record: job:tonewire_segment_reviews:before
          expr: sum_over_time(job:tonewire_segment_reviews:increase1m[7d] offset 5m)
          labels: {window: 5m}
        - record: job:tonewire_segment_reviews:recent
          expr: sum_over_time(job:tonewire_segment_reviews:increase1m[1h])
          labels: {window: 1h}
        - record: job:tonewire_segment_reviews:before
          expr: sum_over_time(job:tonewire_segment_reviews:increase1m[7d] offset 1h)
          labels: {window: 1h}
        - record: job:tonewire_segment_reviews:recent
          expr: sum_over_time(job:tonewire_segment_reviews:increase1m[1d])
          labels: {window: 1d}
        - record: job:tonewire_segment_reviews:before
          expr: sum_over_time(job:tonewire_segment_reviews:increase1m[7d] offset 1d)
          labels: {window: 1d}

        # A value with under 30 earlier reviews, such as today's app version, is held to its whole segment's.
        - record: job:tonewire_segment_reviews:baseline
          expr: |
            (
              job:tonewire_segment_reviews:before
              and ignoring (reviews) job:tonewire_segment_reviews:before{reviews="labelled"} >= 30
            )
            or 0 * job:tonewire_segment_reviews:recent{segment!="(aspect)"} + ignoring (value) group_left ()
              sum without (value) (job:tonewire_segment_reviews:before)

        - record: job:tonewire_segment_negative:ratio
          expr: |
            job:tonewire_segment_reviews:recent{reviews="negative"}
            / ignoring (reviews) (job:tonewire_segment_reviews:recent{reviews="labelled"} > 0)
        - record: job:tonewire_segment_negative:usual_ratio
          expr: |
            job:tonewire_segment_reviews:baseline{reviews="negative"}
            / ignoring (reviews) (job:tonewire_segment_reviews:baseline{reviews="labelled"} >= 30)
        - record: job:tonewire_segment_negative:rise
          expr: job:tonewire_segment_negative:ratio - job:tonewire_segment_negative:usual_ratio

        # The rise in standard errors. Anscombe's arcsine makes the error the same at any share.
        - record: job:tonewire_segment_negative:z
          expr: |
            2 * (
              asin(sqrt(clamp_max(
                (job:tonewire_segment_reviews:recent{reviews="negative"} + 0.375)
                / ignoring (reviews) (job:tonewire_segment_reviews:recent{reviews="labelled"} + 0.75), 1
              )))
              - asin(sqrt(clamp_max(job:tonewire_segment_negative:usual_ratio, 1)))
            ) / sqrt(
              1 / (job:tonewire_segment_reviews:recent{reviews="labelled"} > 0)
              + ignoring (reviews) 1 / job:tonewire_segment_reviews:baseline{reviews="labelled"}
            )

        - alert: TonewireSegmentWorsening
          expr: |
            max without (window) (
              job:tonewire_segment_negative:rise{segment!="(aspect)", value!="other"} >= 0.1
              and job:tonewire_segment_negative:z > 5
              and ignoring (reviews) job:tonewire_segment_reviews:recent{reviews="negative"} >= 20
            )
          for: 1m
          labels: {severity: warning}
          annotations:
            summary: >-
              Reviews with {{ $labels.segment }} {{ $labels.value }} are more often negative than usual,
              by more than chance. `tonewire digest` says why.
            runbook: docs/customers.md#tonewiresegmentworsening
