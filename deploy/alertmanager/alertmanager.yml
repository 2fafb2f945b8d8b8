# For docker-compose.yml. Alerts show at http://localhost:9093, and go nowhere else until the receiver is
# given a destination: docs/customers.md has the lines for Slack.
route:
  receiver: team
  # One problem often shows in several segments, and should be one message.
  group_by: [alertname, job, namespace]

receivers:
  - name: team
