# prometheus --config.file=examples/prometheus/prometheus.yml
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: relight
    static_configs:
      # One target for each panel. A panel reports every project that it was given.
      - targets: ["127.0.0.1:7077"]
    # A panel on any other address wants its token:
    # authorization:
    #   credentials_file: /etc/prometheus/relight-token
