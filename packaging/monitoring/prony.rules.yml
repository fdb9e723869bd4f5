# Prometheus rules for prony serve. docs/guides/monitoring.md explains each alert.
groups:
  - name: prony.records
    rules:
      - record: instance:prony_contention:ratio
        labels: {resource: hypervisor}
        expr: rate(prony_system_steal_seconds_total[5m]) / rate(prony_system_online_seconds_total[5m])
      - record: instance:prony_contention:ratio
        labels: {resource: core}
        expr: avg_over_time(prony_system_core_contention_ratio[5m])
      - record: instance:prony_contention:ratio
        labels: {resource: memory}
        expr: avg_over_time(prony_system_mem_contention_ratio[5m])
      - record: cgroup:prony_throttled_periods:ratio
        expr: >
          rate(prony_service_throttled_periods_total[5m])
          / (rate(prony_service_quota_periods_total[5m]) > 0)
      - record: cgroup:prony_cpu_wait:ratio
        expr: rate(prony_service_cpu_wait_seconds_total[5m])

  - name: prony.alerts
    rules:
      - alert: PronyNoisyNeighbour
        expr: >
          instance:prony_contention:ratio{resource="hypervisor"} > 0.1
          or instance:prony_contention:ratio{resource="core"} > 0.5
          or instance:prony_contention:ratio{resource="memory"} > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} has {{ $value | humanizePercentage }}
            {{ $labels.resource }} contention.

      # Throttled time is part of the wait, and has an alert of its own.
      - alert: PronyServiceWaitsForCpu
        expr: cgroup:prony_cpu_wait:ratio > 0.5 unless cgroup:prony_throttled_periods:ratio > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.name }} on {{ $labels.instance }} waits for a CPU
            {{ $value | humanizePercentage }} of the time.

      - alert: PronyServiceThrottled
        expr: cgroup:prony_throttled_periods:ratio > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.name }} on {{ $labels.instance }} reaches its CPU quota in
            {{ $value | humanizePercentage }} of its periods.

      - alert: PronySamplerDown
        expr: prony_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The Prony daemon on {{ $labels.instance }} has stopped or is hung.

      - alert: PronyExporterDown
        expr: up{job="prony"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Prometheus cannot scrape prony serve on {{ $labels.instance }}.
