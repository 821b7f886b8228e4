rule_files: [alerts.yml]

tests:
  - name: one replica of two is enough, until the successes stop after four hours
    interval: 1m
    input_series:
      - series: takt_job_last_success_timestamp_seconds{name="backup", instance="a"}
        values: 0+60x240 14400x240
      - series: takt_job_last_success_timestamp_seconds{name="backup", instance="b"}
        values: 0x480
    alert_rule_test:
      - { alertname: JobHasNotSucceeded, eval_time: 6h59m }
      - { alertname: JobHasNotSucceeded, eval_time: 7h1m, exp_alerts: [{ exp_labels: { name: backup } }] }

  - name: the job is gone after an hour
    interval: 1m
    input_series:
      - series: takt_job_last_success_timestamp_seconds{name="backup"}
        values: 0+60x60 stale
    alert_rule_test:
      - { alertname: JobHasNotSucceeded, eval_time: 3h }
      - { alertname: JobHasNotSucceeded, eval_time: 4h5m, exp_alerts: [{ exp_labels: { name: backup } }] }

  - name: after two healthy hours, one run in ten is late
    interval: 1m
    input_series:
      - series: takt_run_lateness_seconds_bucket{le="0.1"}
        values: 0+100x120 12090+90x30
      - series: takt_run_lateness_seconds_bucket{le="1"}
        values: 0+100x151
      - series: takt_run_lateness_seconds_bucket{le="+Inf"}
        values: 0+100x151
    alert_rule_test:
      - { alertname: RunsStartLate, eval_time: 2h }
      - { alertname: RunsStartLate, eval_time: 2h15m, exp_alerts: [{}] }
