# A whole deployment on one machine, fed with sample reviews. See docs/deploy.md.
# `docker compose up`, then open http://localhost:3000 for Grafana,
# and http://localhost:8765/?token=tonewire-sample-reviews for the desk.
name: tonewire

x-tonewire: &tonewire
  build:
    context: .
    dockerfile: deploy/image/Dockerfile
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # As process 1, a program that has not yet set its handlers would ignore SIGTERM.
  init: true

x-connection: &connection
  TONEWIRE_BOOTSTRAP_SERVERS: kafka:19092
  TONEWIRE_CLIENT: librdkafka

services:
  kafka:
    image: apache/kafka:4.1.2
    ports: ["127.0.0.1:9092:9092"]
    environment:
      CLUSTER_ID: dG9uZXdpcmUtY29tcG9zZQ
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LISTENERS: HOST://:9092,CONTROLLER://:9093,INTERNAL://:19092
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INTERNAL://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,CONTROLLER:PLAINTEXT,INTERNAL:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_TRANSACTION_STATE_LOG_NUM_PARTITIONS: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 10s
      timeout: 30s
      start_period: 2m

  # A worker refuses to start on a topic that does not exist. This creates both, and gives the digest
  # eight earlier days to compare with.
  topics:
    <<: *tonewire
    command: [feed, --duration=1s, --history]
    environment: &samples
      <<: *connection
      TONEWIRE_SAMPLE_TOPIC: reviews
      TONEWIRE_RATE: 50
    depends_on:
      kafka: {condition: service_healthy}

  feeder:
    <<: *tonewire
    command: [feed]
    environment: *samples
    restart: on-failure
    depends_on:
      topics: {condition: service_completed_successfully}

  worker:
    <<: *tonewire
    command: [run]
    environment: &deployment
      <<: *connection
      TONEWIRE_INPUT_TOPIC: reviews
      TONEWIRE_FEEDBACK_TOPIC: reviews.feedback
      TONEWIRE_ACCURACY_WINDOW: 15m
      TONEWIRE_ASPECTS: example
      TONEWIRE_SEGMENT: category=category,app_version=app_version
    deploy:
      replicas: 2
    restart: on-failure
    stop_grace_period: 30s
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9464/readyz')"]
      interval: 5s
      timeout: 5s
      start_period: 1m
    depends_on:
      topics: {condition: service_completed_successfully}

  desk:
    <<: *tonewire
    command: [desk, --host=0.0.0.0, --database=/tmp/desk.db]
    environment:
      <<: *deployment
      # It guards only the samples, on a loopback port. Set your own before real reviews come here.
      TONEWIRE_DESK_TOKEN: ${TONEWIRE_DESK_TOKEN:-tonewire-sample-reviews}
    ports: ["127.0.0.1:8765:8765"]
    # A new volume takes the rights of the image's folder, and any user may write to this one.
    volumes: ["desk:/tmp"]
    restart: on-failure
    depends_on:
      worker: {condition: service_healthy}

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  alertmanager:
    image: prom/alertmanager:v0.28.1
    ports: ["127.0.0.1:9093:9093"]
    volumes:
      - ./deploy/alertmanager:/etc/alertmanager:ro
      - alertmanager:/alertmanager

  grafana:
    image: grafana/grafana:12.3.1
    ports: ["127.0.0.1:3000:3000"]
    environment:
      # Anyone on this machine may look, and nobody can log in with the default password.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/operations.json
    volumes:
      - ./deploy/grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./deploy/grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
    depends_on: [prometheus]

volumes:
  alertmanager:
  desk:
  kafka:
  prometheus:
