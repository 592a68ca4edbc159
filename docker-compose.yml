# `make .env` writes the passwords and the key; then `docker compose up --build --wait`. See docs/deploy.md.
name: spanledger

x-health: &health
  interval: 5s
  timeout: 10s
  retries: 30

x-spanledger: &spanledger
  build:
    context: .
    target: spanledger
  restart: unless-stopped
  stop_grace_period: 1m
  read_only: true
  cap_drop: [ALL]
  environment:
    CLICKHOUSE_WRITER_PASSWORD: &writer-password ${CLICKHOUSE_WRITER_PASSWORD:?run make .env}
  volumes:
    - ./deploy/spanledger.yaml:/etc/spanledger.yaml:ro

services:
  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes:
      - ./deploy/kafka:/mnt/shared/config:ro
      - kafka:/var/lib/kafka/data
    healthcheck:
      <<: *health
      interval: 15s
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]

  clickhouse:
    image: clickhouse/clickhouse-server:26.7.2
    restart: unless-stopped
    stop_grace_period: 1m
    ports: ["127.0.0.1:9000:9000"]
    environment:
      CLICKHOUSE_WRITER_PASSWORD: *writer-password
      CLICKHOUSE_READER_PASSWORD: &reader-password ${CLICKHOUSE_READER_PASSWORD:?run make .env}
    ulimits:
      nofile: 262144
    volumes:
      - ./deploy/clickhouse/users.xml:/etc/clickhouse-server/users.d/spanledger.xml:ro
      - clickhouse:/var/lib/clickhouse
    healthcheck:
      <<: *health
      test: [CMD, clickhouse-client, --query, SELECT 1]

  collector:
    build:
      context: .
      target: collector
    restart: unless-stopped
    command: [--config=/etc/collector.yaml]
    ports: ["127.0.0.1:4317:4317", "127.0.0.1:4318:4318"]
    volumes:
      - ./deploy/collector.yaml:/etc/collector.yaml:ro
    depends_on:
      kafka: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, /bin/wget, -q, --spider, "http://127.0.0.1:13133/"]

  ingester:
    <<: *spanledger
    command: [ingester, --config, /etc/spanledger.yaml]
    depends_on:
      kafka: {condition: service_healthy}
      clickhouse: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8081/readyz"]

  # The API refuses to start without a key, so this registers the one in .env, and ends.
  keys:
    <<: *spanledger
    restart: "no"
    command: [spanledger, keys, create, --from-env, --scope, admin, --name, compose, --config, /etc/spanledger.yaml]
    environment:
      CLICKHOUSE_WRITER_PASSWORD: *writer-password
      SPANLEDGER_KEY: ${SPANLEDGER_ADMIN_KEY:?run make .env}
    depends_on:
      clickhouse: {condition: service_healthy}

  api:
    <<: *spanledger
    command: [api, --config, /etc/spanledger.yaml]
    ports: ["127.0.0.1:8080:8080"]
    depends_on:
      keys: {condition: service_completed_successfully}
      clickhouse: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8080/readyz"]

  grafana:
    image: grafana/grafana:12.3.1
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      CLICKHOUSE_READER_PASSWORD: *reader-password
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run make .env}
      GF_PLUGINS_PREINSTALL_SYNC: grafana-clickhouse-datasource@4.20.0
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
    volumes:
      - ./deploy/grafana/datasources:/etc/grafana/provisioning/datasources:ro
      - ./deploy/grafana/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./dashboards/json:/usr/share/spanledger/dashboards:ro
      - grafana:/var/lib/grafana
    depends_on:
      api: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:3000/api/health"]

volumes:
  kafka:
  clickhouse:
  grafana:
