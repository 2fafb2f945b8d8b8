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

env:
  # The runners have no GPU, and PyTorch's default build brings gigabytes of CUDA.
  UV_TORCH_BACKEND: cpu

jobs:
  tests:
    name: ${{ matrix.name }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - name: Lint, types and tests, with Kafka on Java
            python: "3.11"
            runtime: java
            make: lint test
          - name: The integration tests, with Kafka in Docker
            python: "3.13"
            runtime: docker
            make: test ARGS=tests/integration
          - name: The tests, on the lowest version of every dependency
            python: "3.11"
            runtime: java
            make: lowest
    env:
      TEST_KAFKA_RUNTIME: ${{ matrix.runtime }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      # The tests that configure or kill brokers of their own use Java in every job.
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: "17"
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/tonewire
            ~/.cache/huggingface
          key: downloads-${{ matrix.runtime }}-${{ hashFiles('worker/tonewire_worker/dev/broker/*.py') }}
      - run: bash .ci/run ${{ matrix.make }}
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
      - run: make install
      - run: docker compose up --build --detach
      - run: .venv/bin/python -m tests.deploy.check_stack 2
      - run: docker compose up --detach --scale worker=4
      - run: .venv/bin/python -m tests.deploy.check_stack 4
      - name: The worker is not root, and has compiled nothing
        run: >-
          docker compose exec -T worker sh -ec
          'test "$(id -u)" != 0; diff -r "/opt/tonewire/compiled/$(cpus | head -n 1)" "$NUMBA_CACHE_DIR"'
      - name: The rules pass their tests on the stack's own Prometheus
        run: >-
          docker compose exec -T --workdir /etc/prometheus/rules prometheus
          sh -c 'promtool test rules *.test.yml'
      - if: failure()
        run: docker compose logs --tail 200
      - if: always()
        run: docker compose down --volumes
