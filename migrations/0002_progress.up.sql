-- The latest report on each Kafka partition, whoever made it, and on each ingester (partition -1). It is written
-- every second, so it needs no fsync.
CREATE TABLE IF NOT EXISTS progress (
    project     LowCardinality(String),
    source      LowCardinality(String),
    topic       LowCardinality(String),
    partition   Int32,
    instance    String,
    watermark   DateTime64(3, 'UTC'),
    lag_records Int64,
    heartbeat   DateTime64(3, 'UTC')
) ENGINE = ReplacingMergeTree(heartbeat)
ORDER BY (project, source, topic, partition, if(partition < 0, instance, ''))
TTL toDateTime(heartbeat) + INTERVAL 1 YEAR
SETTINGS old_parts_lifetime = 30;

-- What became of the spans that each run of an ingester read, repeats included.
CREATE TABLE IF NOT EXISTS ingester_counts (
    project  LowCardinality(String),
    instance String,
    started  DateTime64(3, 'UTC'),
    updated  DateTime64(3, 'UTC'),
    received Int64,
    stored   Int64,
    held     Int64,
    rejected Int64
) ENGINE = ReplacingMergeTree(updated)
ORDER BY (project, instance, started)
TTL toDateTime(updated) + INTERVAL 30 DAY
SETTINGS old_parts_lifetime = 30;
