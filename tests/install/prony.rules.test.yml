# For promtool test rules. In each test one instance or service is in trouble, and another is not.
rule_files:
  - ../../packaging/monitoring/prony.rules.yml
evaluation_interval: 1m

tests:
  - name: a noisy neighbour
    interval: 1m
    input_series:
      - {series: 'prony_system_online_seconds_total{instance="stolen"}', values: 0+120x30}
      - {series: 'prony_system_steal_seconds_total{instance="stolen"}', values: 0+24x30}
      - {series: 'prony_system_online_seconds_total{instance="quiet"}', values: 0+120x30}
      - {series: 'prony_system_steal_seconds_total{instance="quiet"}', values: 0+2x30}
      - {series: 'prony_system_core_contention_ratio{instance="shared"}', values: 0.75x30}
      - {series: 'prony_system_mem_contention_ratio{instance="shared"}', values: 0.5x30}
      - {series: 'prony_system_mem_contention_ratio{instance="quiet"}', values: 0x10 0.9x3 0x15}
    alert_rule_test:
      - {eval_time: 10m, alertname: PronyNoisyNeighbour}
      - eval_time: 25m
        alertname: PronyNoisyNeighbour
        exp_alerts:
          - exp_labels: {instance: stolen, resource: hypervisor, severity: warning}
            exp_annotations: {summary: stolen has 20% hypervisor contention.}
          - exp_labels: {instance: shared, resource: core, severity: warning}
            exp_annotations: {summary: shared has 75% core contention.}
          - exp_labels: {instance: shared, resource: memory, severity: warning}
            exp_annotations: {summary: shared has 50% memory contention.}

  - name: a service that is throttled, and one that waits for others
    interval: 1m
    input_series:
      - {series: 'prony_service_quota_periods_total{instance="a",name="capped"}', values: 0+600x30}
      - {series: 'prony_service_throttled_periods_total{instance="a",name="capped"}', values: 0+300x30}
      - {series: 'prony_service_cpu_wait_seconds_total{instance="a",name="capped"}', values: 0+45x30}
      - {series: 'prony_service_quota_periods_total{instance="a",name="idle"}', values: 7x30}
      - {series: 'prony_service_throttled_periods_total{instance="a",name="idle"}', values: 7x30}
      - {series: 'prony_service_cpu_wait_seconds_total{instance="a",name="idle"}', values: 0+1x30}
      - {series: 'prony_service_cpu_wait_seconds_total{instance="a",name="crowded"}', values: 0+45x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: PronyServiceThrottled
        exp_alerts:
          - exp_labels: {instance: a, name: capped, severity: warning}
            exp_annotations: {summary: capped on a reaches its CPU quota in 50% of its periods.}
      - eval_time: 25m
        alertname: PronyServiceWaitsForCpu
        exp_alerts:
          - exp_labels: {instance: a, name: crowded, severity: warning}
            exp_annotations: {summary: crowded on a waits for a CPU 75% of the time.}

  - name: a dead sampler, a dead exporter, and a restart
    interval: 1m
    input_series:
      - {series: 'prony_up{instance="dead",sampler="daemon"}', values: 1 0x10}
      - {series: 'prony_up{instance="restarted",sampler="daemon"}', values: 1x4 0 1x5}
      - {series: 'up{instance="gone",job="prony"}', values: 1 0x10}
      - {series: 'up{instance="gone",job="other"}', values: 1 0x10}
    alert_rule_test:
      - eval_time: 5m
        alertname: PronySamplerDown
        exp_alerts:
          - exp_labels: {instance: dead, sampler: daemon, severity: critical}
            exp_annotations: {summary: The Prony daemon on dead has stopped or is hung.}
      - eval_time: 5m
        alertname: PronyExporterDown
        exp_alerts:
          - exp_labels: {instance: gone, job: prony, severity: critical}
            exp_annotations: {summary: Prometheus cannot scrape prony serve on gone.}
