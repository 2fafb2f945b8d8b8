# The dashboards, with the label that the sidecar of Grafana's Helm chart looks for.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
configMapGenerator:
  - name: tonewire-dashboards
    files:
      - tonewire-operations.json=dashboards/operations.json
      - tonewire-customers.json=dashboards/customers.json
      - tonewire-quality.json=dashboards/quality.json
    options:
      disableNameSuffixHash: true
      labels:
        grafana_dashboard: "1"
