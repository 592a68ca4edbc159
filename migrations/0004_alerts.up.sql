-- Everything that alerting remembers. One table, so that an evaluation's alerts, notifications, deliveries and
-- checkpoint are one insert, which a crash cannot split. On a cluster it must not be sharded.
CREATE TABLE IF NOT EXISTS alert_records (
    project LowCardinality(String),
    -- schema.AlertRecordKind.
    kind    LowCardinality(String),
    id      String,
    version UInt64,
    rule    LowCardinality(String),
    status  LowCardinality(String),
    time    DateTime64(3, 'UTC'),
    expires DateTime('UTC'),
    -- JSON.
    body    String
) ENGINE = ReplacingMergeTree(version)
ORDER BY (project, kind, id)
TTL expires
-- Merging within the hour removes replaced rows long before the row that replaced them expires.
SETTINGS index_granularity = 256, min_age_to_force_merge_seconds = 3600, default_compression_codec = 'ZSTD(1)',
    fsync_after_insert = 1, fsync_part_directory = 1;

-- Heartbeats of API replicas, by the database's clock. Of those that offer to do a job, the live one that joined first does it.
CREATE TABLE IF NOT EXISTS leases (
    job      LowCardinality(String),
    replica  String,
    joined   SimpleAggregateFunction(min, DateTime64(6, 'UTC')),
    seen     SimpleAggregateFunction(max, DateTime64(6, 'UTC')),
    resigned SimpleAggregateFunction(max, UInt8)
) ENGINE = AggregatingMergeTree
ORDER BY (job, replica)
TTL toDateTime(seen) + INTERVAL 1 DAY;
