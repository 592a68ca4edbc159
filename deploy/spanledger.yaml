# Shared by the ingester and the API in docker-compose.yml.
clickhouse:
  dsn: clickhouse://writer:${CLICKHOUSE_WRITER_PASSWORD}@${CLICKHOUSE_ADDRESS:-clickhouse:9000}/spanledger

kafka:
  brokers: [kafka:19092]

# The Collector receives OTLP.
otlp:
  http: ""
  grpc: ""

ingester:
  listen: 0.0.0.0:8081

api:
  listen: 0.0.0.0:8080
  public_url: http://localhost:8080
