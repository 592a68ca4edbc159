-- The latest look of each evaluator at each trace. The score itself is a fact of the trace, like any other.
CREATE TABLE IF NOT EXISTS judgements (
    project     LowCardinality(String),
    evaluator   LowCardinality(String),
    trace_id    FixedString(16),
    version     UInt64,
    -- These are explained on schema.Judgement.
    revision    UInt64,
    stamp       UInt64,
    row_version UInt64,
    digest      UInt64,
    outcome     LowCardinality(String),
    value       Float64,
    reason      String,
    attempts    UInt8,
    done        Bool,
    judged_at   DateTime64(6, 'UTC')
) ENGINE = ReplacingMergeTree(version)
ORDER BY (project, evaluator, trace_id)
TTL toDateTime(judged_at) + INTERVAL 400 DAY
SETTINGS index_granularity = 1024, default_compression_codec = 'ZSTD(1)', fsync_after_insert = 1, fsync_part_directory = 1;

-- Each request to a judge's model. It is written before it is sent, at the most that it can cost, and again with what
-- it did cost. Nothing here names a trace, so erasure leaves it alone.
CREATE TABLE IF NOT EXISTS judge_calls (
    project       LowCardinality(String),
    sent_at       DateTime64(6, 'UTC'),
    id            UInt64,
    evaluator     LowCardinality(String),
    -- A name from evaluators.models.
    model         LowCardinality(String),
    -- The figures are no longer the estimate.
    settled       UInt8,
    input_tokens  UInt64,
    output_tokens UInt64,
    cost_nanos    UInt64,
    priced        Bool
) ENGINE = ReplacingMergeTree(settled)
ORDER BY (project, sent_at, id)
SETTINGS default_compression_codec = 'ZSTD(1)', fsync_after_insert = 1, fsync_part_directory = 1;

-- How far each evaluator has got, as the replica that runs it last reported.
CREATE TABLE IF NOT EXISTS evaluator_states (
    project     LowCardinality(String),
    evaluator   LowCardinality(String),
    history_end DateTime64(6, 'UTC'),
    cursor      DateTime64(6, 'UTC'),
    status      LowCardinality(String),
    message     String,
    seen        DateTime64(6, 'UTC')
) ENGINE = ReplacingMergeTree(seen)
ORDER BY (project, evaluator)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;
