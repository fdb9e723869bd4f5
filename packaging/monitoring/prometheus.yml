# A complete configuration for a Prometheus server on the same machine as prony serve.
global:
  scrape_interval: 15s
rule_files:
  - prony.rules.yml
scrape_configs:
  - job_name: prony
    static_configs:
      - targets: ["127.0.0.1:7766"]
