# See docs/deploy.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - deployment.yaml
  - disruption-budget.yaml
  # Needs a Secret with its token.
  - desk.yaml
  # Needs KEDA.
  - scaled-object.yaml
  # These two need the Prometheus Operator.
  - pod-monitor.yaml
  - prometheus-rule.yaml
  - ../grafana

labels:
  - pairs:
      app.kubernetes.io/name: tonewire

images:
  - name: tonewire
    newName: registry.example.com/tonewire
    newTag: 0.1.0

# The map's name carries a hash of its content, so a changed setting starts a rolling restart.
configMapGenerator:
  - name: tonewire
    literals:
      - TONEWIRE_BOOTSTRAP_SERVERS=kafka:9092
      - TONEWIRE_CLIENT=librdkafka
      - TONEWIRE_GROUP=tonewire
      - TONEWIRE_INPUT_TOPIC=reviews
