# Which segments are getting worse, for the Customers dashboard and one alert. See docs/customers.md.
groups:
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
