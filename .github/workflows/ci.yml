name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    name: Lint, types and tests, with Kafka on Java
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    env:
      TEST_KAFKA_RUNTIME: java
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: "17"
      - uses: actions/cache@v4
        with:
          path: ~/.cache/tonewire
          key: kafka-jars-${{ hashFiles('worker/tonewire_worker/dev/broker/jars.py', 'worker/tonewire_worker/dev/broker/node.py') }}
      - run: bash .ci/run

  testcontainers:
    name: Broker and demo, with Kafka in Docker
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    env:
      TEST_KAFKA_RUNTIME: docker
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: python -m pip install ".[dev]"
      - run: python -m pytest tests/integration/test_broker.py tests/integration/test_demo.py
      - name: No container is left behind
        run: test -z "$(docker ps --all --quiet --filter name=tonewire-kafka-)"

  stack:
    name: The compose stack, queried through Grafana
    runs-on: ubuntu-24.04
    timeout-minutes: 25
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: python -m pip install --constraint requirements.lock ".[dev]"
      - run: docker compose up --build --detach
      - run: python -m tests.deploy.check_stack 2
      - run: docker compose up --detach --scale worker=4
      - run: python -m tests.deploy.check_stack 4
      - name: The worker is not root, and has compiled nothing
        run: |
          docker compose exec -T worker sh -ec 'test "$(id -u)" != 0; diff -r /opt/tonewire/compiled "$NUMBA_CACHE_DIR"'
      - name: The rules pass their tests on the stack's own Prometheus
        run: >-
          docker compose exec -T --workdir /etc/prometheus/rules prometheus
          promtool test rules accuracy.test.yml alerts.test.yml
      - if: failure()
        run: docker compose logs --tail 200
      - if: always()
        run: docker compose down --volumes
