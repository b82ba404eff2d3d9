# Example Prometheus rules. Rates come from the systally_tally_* totals where no key is needed,
# since those series exist before the first call and increase() misses nothing in them.
# In "A or B", A reads a native histogram and B the classic buckets, so either kind of scrape works.
groups:
  - name: systally
    rules:
      - record: tally:systally_calls:rate5m
        expr: sum by (tally) (rate(systally_tally_calls_total[5m]))
      - record: tally:systally_errors_per_call:ratio_rate5m
        expr: >
          sum by (tally) (rate(systally_tally_errors_total[5m]))
          / sum by (tally) (rate(systally_tally_calls_total[5m]))
      - record: instance_device_op:systally_duration_seconds:p99_5m
        expr: >
          histogram_quantile(0.99, sum by (instance, device, op)
          (rate(systally_duration_seconds{tally="disks"}[5m])))
          or histogram_quantile(0.99, sum by (instance, device, op, le)
          (rate(systally_duration_seconds_bucket{tally="disks"}[5m])))
      # 1.073741824 s is 2^30 ns, a bucket bound. A threshold between two bounds would be interpolated.
      - record: instance_device_op:systally_requests_over_1s:ratio_rate5m
        expr: >
          histogram_fraction(1.073741824, +Inf, sum by (instance, device, op)
          (rate(systally_duration_seconds{tally="disks"}[5m])))
          or 1 - sum by (instance, device, op)
          (rate(systally_duration_seconds_bucket{tally="disks", le="1.073741824"}[5m]))
          / sum by (instance, device, op) (rate(systally_duration_seconds_count{tally="disks"}[5m]))

      - alert: SystallyResourceErrors
        expr: increase(systally_tally_calls_total{tally="resource_errors"}[5m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }}: calls fail for lack of space or descriptors, or with I/O errors"
      - alert: SystallySlowDisk
        expr: instance_device_op:systally_requests_over_1s:ratio_rate5m > 0.01
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }}: 1% of {{ $labels.op }} requests on {{ $labels.device }} take over a second"
      # Name here only tallies whose calls should never wait for long.
      - alert: SystallyCallHung
        expr: systally_oldest_in_flight_seconds{tally=~"slow_syncs|data_stats"} > 120
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }}: a call in {{ $labels.tally }} has not returned for two minutes"
      - alert: SystallyScopeMissing
        expr: systally_scope_missing > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.scope }} is missing, so tally {{ $labels.tally }} counts nothing there"
      - alert: SystallyPartialCounts
        expr: increase(systally_health_total{reason!~"clamped|scope_missing"}[10m]) > 0
        for: 30m
        labels: { severity: info }
        annotations:
          summary: "{{ $labels.instance }}: tally {{ $labels.tally }} is partial ({{ $labels.reason }})"
