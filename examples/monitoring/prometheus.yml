# One target gives the whole grid. Copy ISOBAR_HOME/metrics-token to where Prometheus can read it.
rule_files:
  - alerts.yml
scrape_configs:
  - job_name: isobar
    scrape_interval: 15s
    authorization:
      credentials_file: metrics-token
    static_configs:
      - targets: ["127.0.0.1:7448"]
