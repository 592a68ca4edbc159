# OTLP in, Kafka out. A sender gets its answer only once Kafka has the data.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: 0.0.0.0:4317
        max_recv_msg_size_mib: 64
      http:
        endpoint: 0.0.0.0:4318
        max_request_body_size: 67108864

exporters:
  kafka:
    brokers: [kafka:19092]
    traces:
      topic: otlp_spans
    logs:
      topic: otlp_logs
    producer:
      # The default, 1, loses acknowledged records when a leader fails.
      required_acks: -1
      compression: lz4
      max_message_bytes: 16777216
    timeout: 30s
    retry_on_failure:
      initial_interval: 1s
      max_elapsed_time: 0
    sending_queue:
      wait_for_result: true
      sizer: bytes
      queue_size: 268435456
      batch:
        # A batch above max_message_bytes is dropped, and so is a span above max_size.
        sizer: bytes
        min_size: 500000
        max_size: 16000000
        flush_timeout: 50ms

extensions:
  health_check:
    endpoint: 127.0.0.1:13133

service:
  extensions: [health_check]
  pipelines:
    traces:
      receivers: [otlp]
      exporters: [kafka]
    logs:
      receivers: [otlp]
      exporters: [kafka]
