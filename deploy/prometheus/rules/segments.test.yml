rule_files: [segments.yml]
evaluation_interval: 1m

tests:
  - name: 80 complaints on a small route, over two replicas, hardly move the whole stream
    interval: 1m
    input_series:
      - series: tonewire_segment_reviews_total{job="t", instance="a", segment="route", value="busy", label="negative"}
        values: 0+470x200
      - series: tonewire_segment_reviews_total{job="t", instance="a", segment="route", value="busy", label="positive"}
        values: 0+530x200
      - series: tonewire_segment_reviews_total{job="t", instance="a", segment="route", value="small", label="negative"}
        values: 0+1x60 70+10x3 101+1x30
      - series: tonewire_segment_reviews_total{job="t", instance="b", segment="route", value="small", label="negative"}
        values: 0+1x60 70+10x3 101+1x30
      - series: tonewire_segment_reviews_total{job="t", instance="a", segment="route", value="small", label="positive"}
        values: 0+3x94
    alert_rule_test:
      - eval_time: 60m
        alertname: TonewireSegmentWorsening
        exp_alerts: []
      - eval_time: 65m
        alertname: TonewireSegmentWorsening
        exp_alerts:
          - exp_labels: {job: t, segment: route, value: small, severity: warning}
            exp_annotations:
              summary: >-
                Reviews with route small are more often negative than usual,
                by more than chance. `tonewire digest` says why.
              runbook: docs/customers.md#tonewiresegmentworsening

  - name: the same share is chance on a route with few reviews
    interval: 1m
    input_series:
      - series: tonewire_segment_reviews_total{job="t", instance="a", segment="route", value="busy", label="negative"}
        values: 0+470x200
      - series: tonewire_segment_reviews_total{job="t", instance="a", segment="route", value="busy", label="positive"}
        values: 0+530x200
      - series: tonewire_segment_reviews_total{job="t", instance="a", segment="route", value="tiny", label="negative"}
        values: 0+1x60 62+2x9 81+1x20
      - series: tonewire_segment_reviews_total{job="t", instance="a", segment="route", value="tiny", label="positive"}
        values: 0+1x60 60+0x9 61+1x20
    alert_rule_test:
      - eval_time: 66m
        alertname: TonewireSegmentWorsening
        exp_alerts: []
      - eval_time: 72m
        alertname: TonewireSegmentWorsening
        exp_alerts: []

  - name: a quiet route that stays worse is caught by the hour's window
    interval: 1m
    input_series:
      - series: tonewire_segment_reviews_total{job="t", instance="a", segment="route", value="quiet", label="negative"}
        values: 0+1x120 123+3x70
      - series: tonewire_segment_reviews_total{job="t", instance="a", segment="route", value="quiet", label="positive"}
        values: 0+3x120 361+1x70
    alert_rule_test:
      - eval_time: 127m
        alertname: TonewireSegmentWorsening
        exp_alerts: []
      - eval_time: 180m
        alertname: TonewireSegmentWorsening
        exp_alerts:
          - exp_labels: {job: t, segment: route, value: quiet, severity: warning}
            exp_annotations:
              summary: >-
                Reviews with route quiet are more often negative than usual,
                by more than chance. `tonewire digest` says why.
              runbook: docs/customers.md#tonewiresegmentworsening

  - name: a route that is always worse, a few points on a busy one, and a restart are no alert
    interval: 1m
    input_series:
      - series: tonewire_segment_reviews_total{job="t", instance="a", segment="route", value="bad", label="negative"}
        values: 0+90x60 45+90x30
      - series: tonewire_segment_reviews_total{job="t", instance="a", segment="route", value="bad", label="positive"}
        values: 0+10x60 5+10x30
      - series: tonewire_segment_reviews_total{job="t", instance="a", segment="route", value="busy", label="negative"}
        values: 0+4000x60 244500+4500x30
      - series: tonewire_segment_reviews_total{job="t", instance="a", segment="route", value="busy", label="positive"}
        values: 0+6000x60 365500+5500x30
    alert_rule_test:
      - eval_time: 3m
        alertname: TonewireSegmentWorsening
        exp_alerts: []
      - eval_time: 63m
        alertname: TonewireSegmentWorsening
        exp_alerts: []
      - eval_time: 70m
        alertname: TonewireSegmentWorsening
        exp_alerts: []

  - name: a new value is held to its segment, from the reviews that its series starts with
    interval: 1m
    input_series:
      - series: tonewire_segment_reviews_total{job="t", instance="a", segment="route", value="busy", label="negative"}
        values: 0+470x200
      - series: tonewire_segment_reviews_total{job="t", instance="a", segment="route", value="busy", label="positive"}
        values: 0+530x200
      - series: tonewire_segment_reviews_total{job="t", instance="a", segment="route", value="new", label="negative"}
        values: _x60 80+0x10
      - series: tonewire_segment_reviews_total{job="t", instance="a", segment="route", value="new", label="positive"}
        values: _x60 5+0x10
      - series: tonewire_segment_reviews_total{job="t", instance="a", segment="route", value="fine", label="negative"}
        values: _x60 47+47x10
      - series: tonewire_segment_reviews_total{job="t", instance="a", segment="route", value="fine", label="positive"}
        values: _x60 53+53x10
    alert_rule_test:
      - eval_time: 62m
        alertname: TonewireSegmentWorsening
        exp_alerts:
          - exp_labels: {job: t, segment: route, value: new, severity: warning}
            exp_annotations:
              summary: >-
                Reviews with route new are more often negative than usual,
                by more than chance. `tonewire digest` says why.
              runbook: docs/customers.md#tonewiresegmentworsening

  - name: each review is counted once, from a series' first scrape to its last, and a minute after it
    interval: 15s
    input_series:
      - series: tonewire_segment_reviews_total{job="t", instance="a", segment="route", value="brief", label="negative"}
        values: _x4 80+1x6 stale
      - series: tonewire_aspects_total{job="t", instance="a", aspect="refund", label="negative"}
        values: _x4 80+1x6 stale
    promql_expr_test:
      # A scrape of this moment may not be stored yet, so the rules must not count on it.
      - expr: job:tonewire_segment_reviews:recent{reviews="negative", window="1h"}
        eval_time: 1m
        exp_samples: []
      - expr: sum by (value) (job:tonewire_segment_reviews:recent{reviews="negative", window="1h"})
        eval_time: 15m
        exp_samples:
          - {labels: '{value="brief"}', value: 86}
          - {labels: '{value="refund"}', value: 86}
