# For docker-compose.yml.
global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files:
  - rules/accuracy.yml
  - rules/alerts.yml
  - rules/segments.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: [alertmanager:9093]

scrape_configs:
  - job_name: tonewire
    # Docker's DNS answers a service's name with the address of each replica.
    dns_sd_configs:
      - names: [worker]
        type: A
        port: 9464
        refresh_interval: 5s
