# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# For "promtool test rules". In each test the instance "bad" must alert, and the others must not.
rule_files: [../../tools/package/rules.yml]
tests:
  - name: resource errors
    interval: 1m
    input_series:
      - { series: 'systally_tally_calls_total{instance="bad", tally="resource_errors"}', values: 0x9 1x20 }
      - { series: 'systally_tally_calls_total{instance="good", tally="resource_errors"}', values: 7x30 }
      - { series: 'systally_tally_calls_total{instance="good", tally="syscalls"}', values: 0+1000x30 }
    alert_rule_test:
      - { alertname: SystallyResourceErrors, eval_time: 9m }
      - alertname: SystallyResourceErrors
        eval_time: 11m
        exp_alerts:
          - exp_labels: { instance: bad, tally: resource_errors, severity: warning }
            exp_annotations:
              summary: "bad: calls fail for lack of space or descriptors, or with I/O errors"
      - { alertname: SystallyResourceErrors, eval_time: 20m }

  # Every request of "good" takes between 0.27 and 1.07 s, and one in 200 of "rare" takes longer.
  - name: slow disk
    interval: 1m
    input_series:
      - { series: 'systally_duration_seconds_bucket{instance="bad", tally="disks", device="sda", op="read", le="1.073741824"}', values: 0+980x30 }
      - { series: 'systally_duration_seconds_count{instance="bad", tally="disks", device="sda", op="read"}', values: 0+1000x30 }
      - { series: 'systally_duration_seconds_bucket{instance="good", tally="disks", device="sda", op="read", le="0.268435456"}', values: 0x30 }
      - { series: 'systally_duration_seconds_bucket{instance="good", tally="disks", device="sda", op="read", le="1.073741824"}', values: 0+1000x30 }
      - { series: 'systally_duration_seconds_bucket{instance="good", tally="disks", device="sda", op="read", le="+Inf"}', values: 0+1000x30 }
      - { series: 'systally_duration_seconds_count{instance="good", tally="disks", device="sda", op="read"}', values: 0+1000x30 }
      - { series: 'systally_duration_seconds_bucket{instance="rare", tally="disks", device="sda", op="read", le="1.073741824"}', values: 0+995x30 }
      - { series: 'systally_duration_seconds_count{instance="rare", tally="disks", device="sda", op="read"}', values: 0+1000x30 }
      - { series: 'systally_duration_seconds_bucket{instance="idle", tally="disks", device="sda", op="read", le="1.073741824"}', values: 0x30 }
      - { series: 'systally_duration_seconds_count{instance="idle", tally="disks", device="sda", op="read"}', values: 5x30 }
    alert_rule_test:
      - { alertname: SystallySlowDisk, eval_time: 9m }
      - alertname: SystallySlowDisk
        eval_time: 20m
        exp_alerts:
          - exp_labels: { instance: bad, device: sda, op: read, severity: warning }
            exp_annotations: { summary: "bad: 1% of read requests on sda take over a second" }

  - name: hung call
    interval: 1m
    input_series:
      - { series: 'systally_oldest_in_flight_seconds{instance="bad", tally="slow_syncs"}', values: 0+60x10 }
      - { series: 'systally_oldest_in_flight_seconds{instance="good", tally="slow_syncs"}', values: 30x10 }
      - { series: 'systally_oldest_in_flight_seconds{instance="good", tally="syscalls"}', values: 0+60x10 }
    alert_rule_test:
      - { alertname: SystallyCallHung, eval_time: 2m }
      - alertname: SystallyCallHung
        eval_time: 3m
        exp_alerts:
          - exp_labels: { instance: bad, tally: slow_syncs, severity: critical }
            exp_annotations: { summary: "bad: a call in slow_syncs has not returned for two minutes" }

  - name: missing scope
    interval: 1m
    input_series:
      - { series: 'systally_scope_missing{instance="bad", tally="data_stats", option="fs", scope="/srv"}', values: 1x120 0x5 }
      - { series: 'systally_scope_missing{instance="remounted", tally="data_stats", option="fs", scope="/srv"}', values: 0x117 1 1 1 0x5 }
    alert_rule_test:
      - { alertname: SystallyScopeMissing, eval_time: 9m }
      - alertname: SystallyScopeMissing
        eval_time: 120m
        exp_alerts:
          - exp_labels: { instance: bad, tally: data_stats, option: fs, scope: /srv, severity: warning }
            exp_annotations: { summary: "bad: /srv is missing, so tally data_stats counts nothing there" }
      - { alertname: SystallyScopeMissing, eval_time: 122m }

  - name: partial counts
    interval: 1m
    input_series:
      - { series: 'systally_health_total{instance="bad", tally="files", reason="overflowed"}', values: 0+5x60 }
      - { series: 'systally_health_total{instance="good", tally="files", reason="clamped"}', values: 0+5x60 }
      - { series: 'systally_health_total{instance="once", tally="files", reason="skipped"}', values: 0x30 3x30 }
    alert_rule_test:
      - { alertname: SystallyPartialCounts, eval_time: 25m }
      - alertname: SystallyPartialCounts
        eval_time: 35m
        exp_alerts:
          - exp_labels: { instance: bad, tally: files, reason: overflowed, severity: info }
            exp_annotations: { summary: "bad: tally files is partial (overflowed)" }
