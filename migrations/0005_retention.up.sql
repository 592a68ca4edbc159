-- Traces that sampling must keep.
CREATE TABLE IF NOT EXISTS pins (
    project    LowCardinality(String),
    trace_id   FixedString(16),
    pinned     Bool,
    changed_at DateTime64(6, 'UTC')
) ENGINE = ReplacingMergeTree(changed_at)
ORDER BY (project, trace_id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- What retention has done. A row is written before anything is deleted, and again afterwards.
CREATE TABLE IF NOT EXISTS sweeps (
    project     LowCardinality(String),
    -- schema.SweepAction.
    action      LowCardinality(String),
    -- The day that was sampled, or the day before which a limit was applied.
    day         Date,
    -- Stands for the policy and the data that were seen. Zero while there is more to do.
    fingerprint UInt64,
    swept_at    DateTime64(6, 'UTC')
) ENGINE = ReplacingMergeTree(swept_at)
ORDER BY (project, action, day)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- Each run of `spanledger erase`. Nothing here says whose data it was.
CREATE TABLE IF NOT EXISTS erasures (
    project    LowCardinality(String),
    id         String,
    -- user, session or trace.
    kind       LowCardinality(String),
    traces     UInt64,
    finished   Bool,
    changed_at DateTime64(6, 'UTC')
) ENGINE = ReplacingMergeTree(changed_at)
ORDER BY (project, id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- Ingesters drop every span of these traces. Rows are never replaced or deleted, so their count shows any change.
CREATE TABLE IF NOT EXISTS erased_traces (
    project  LowCardinality(String),
    trace_id FixedString(16),
    erasure  LowCardinality(String)
) ENGINE = MergeTree
ORDER BY (project, trace_id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;
