-- Every statement can be run twice, and no comment or string holds a semicolon. docs/storage.md gives the reasons
-- behind each key and setting.

-- One row for each copy of a span. schema/attrs.go defines shapes and values.
CREATE TABLE IF NOT EXISTS spans (
    project        LowCardinality(String),
    day            Date,
    trace_id       FixedString(16) CODEC(LZ4),
    span_id        FixedString(8) CODEC(NONE),
    parent_id      FixedString(8) CODEC(LZ4),
    copy           UInt16 CODEC(NONE),
    start          DateTime64(9, 'UTC') CODEC(T64),
    duration_ns    UInt64 CODEC(T64),
    kind           UInt8,
    span_kind      UInt8,
    status         UInt8,
    flags          UInt32,
    name           LowCardinality(String),
    status_message String,
    trace_state    String,
    origin         LowCardinality(String),
    attr_shape     LowCardinality(String),
    attr_values    String,
    -- Events, then links, as schema/notes.go has them.
    notes          String
) ENGINE = ReplacingMergeTree
PARTITION BY day
ORDER BY (project, trace_id, start, span_id, copy)
PRIMARY KEY (project, trace_id)
SETTINGS index_granularity = 2048, default_compression_codec = 'ZSTD(1)',
    merge_selector_base = 20, enable_vertical_merge_algorithm = 0, fsync_after_insert = 1, fsync_part_directory = 1;

-- Log records that describe a GenAI span. The body is the first attribute, under the empty key.
CREATE TABLE IF NOT EXISTS span_logs (
    project     LowCardinality(String),
    day         Date,
    trace_id    FixedString(16),
    span_id     FixedString(8),
    time        DateTime64(9, 'UTC') CODEC(Delta, ZSTD(1)),
    hash        UInt64,
    name        LowCardinality(String),
    origin      LowCardinality(String),
    attr_shape  LowCardinality(String),
    attr_values String
) ENGINE = ReplacingMergeTree
PARTITION BY day
ORDER BY (project, trace_id, span_id, time, hash)
PRIMARY KEY (project, trace_id)
SETTINGS index_granularity = 2048, default_compression_codec = 'ZSTD(1)',
    merge_selector_base = 20, enable_vertical_merge_algorithm = 0, fsync_after_insert = 1, fsync_part_directory = 1;

-- Prompts, completions and tool payloads, cut into messages, each stored once for a trace and a day.
CREATE TABLE IF NOT EXISTS contents (
    project  LowCardinality(String),
    day      Date,
    trace_id FixedString(16),
    hash     UInt64 CODEC(NONE),
    text     String
) ENGINE = ReplacingMergeTree
PARTITION BY day
ORDER BY (project, trace_id, hash)
PRIMARY KEY (project, trace_id)
SETTINGS index_granularity = 2048, default_compression_codec = 'ZSTD(1)',
    merge_selector_base = 20, enable_vertical_merge_algorithm = 0, fsync_after_insert = 1, fsync_part_directory = 1;

-- Redacted OTLP spans of traces that are not known to be agent runs, in case an AI span joins them.
CREATE TABLE IF NOT EXISTS held_spans (
    project  LowCardinality(String),
    bucket   UInt32 CODEC(NONE),
    trace_id FixedString(16) CODEC(NONE),
    hash     UInt64 CODEC(NONE),
    expires  DateTime('UTC'),
    held     Nested(origin LowCardinality(String), span String)
) ENGINE = MergeTree
PARTITION BY toDate(expires)
ORDER BY (project, bucket, trace_id)
PRIMARY KEY (project, bucket)
TTL expires
SETTINGS index_granularity = 1024, min_compress_block_size = 4096, ttl_only_drop_parts = 1, assign_part_uuids = 1,
    merge_selector_base = 20, enable_vertical_merge_algorithm = 0, fsync_after_insert = 1, fsync_part_directory = 1;

-- What one batch knew about one trace, as pipeline/facts encodes it. A summary is a function of these.
CREATE TABLE IF NOT EXISTS fragments (
    project    LowCardinality(String),
    -- schema.TraceID.Bucket: a quarter of the id's size, and quicker to look up.
    bucket     UInt32 CODEC(NONE),
    trace_id   FixedString(16) CODEC(NONE),
    hash       UInt64 CODEC(NONE),
    -- The slots of the earliest and the latest span start: where to look for the trace in other tables.
    -- Scores alone have the last possible first_slot, and the last_slot with which they expire.
    first_slot DateTime('UTC'),
    last_slot  DateTime('UTC'),
    -- The facts have a score's explanation, which expires with content.
    explained  Bool,
    facts      String
) ENGINE = ReplacingMergeTree
ORDER BY (project, bucket, trace_id, hash)
PRIMARY KEY (project, bucket)
SETTINGS index_granularity = 1024, min_compress_block_size = 4096, default_compression_codec = 'ZSTD(1)', assign_part_uuids = 1,
    enable_vertical_merge_algorithm = 0, fsync_after_insert = 1, fsync_part_directory = 1;

-- One summary for each agent run. Read it with FINAL, and never with PREWHERE on a column outside the key.
CREATE TABLE IF NOT EXISTS traces (
    project             LowCardinality(String),
    -- The hour and the five minutes in which the trace starts.
    hour                DateTime('UTC'),
    slot                DateTime('UTC'),
    trace_id            FixedString(16) CODEC(NONE),
    row_version         UInt64 CODEC(T64),
    -- A tombstone, for a slot that the trace's start has moved out of.
    deleted             UInt8,
    updated_at          DateTime64(3, 'UTC'),
    -- The last update by anything but a posted score.
    changed_at          DateTime64(3, 'UTC'),
    price_revision      UInt32 CODEC(T64),
    start               DateTime64(6, 'UTC') CODEC(T64),
    last_end            DateTime64(6, 'UTC') CODEC(T64),
    name                LowCardinality(String),
    service             LowCardinality(String),
    environment         LowCardinality(String),
    version             LowCardinality(String),
    agent               LowCardinality(String),
    workflow            LowCardinality(String),
    provider            LowCardinality(String),
    model               LowCardinality(String),
    error_type          LowCardinality(String),
    user_id             String CODEC(LZ4),
    session_id          String CODEC(LZ4),
    eval_run_id         String,
    attrs               Map(String, String) CODEC(LZ4),
    running             Bool,
    error               Bool,
    failed              Bool,
    truncated           Bool,
    -- Some call has a context of its own.
    mixed_context       Bool,
    spans               UInt32 CODEC(T64),
    -- Chat, completion and embedding requests, and usage that belongs to none.
    model_calls         UInt32 CODEC(T64),
    llm_calls           UInt32 CODEC(T64),
    llm_errors          UInt32 CODEC(T64),
    steps               UInt32 CODEC(T64),
    input_tokens        UInt64 CODEC(T64),
    output_tokens       UInt64 CODEC(T64),
    cache_read_tokens   UInt64 CODEC(T64),
    cache_write_tokens  UInt64 CODEC(T64),
    reasoning_tokens    UInt64 CODEC(T64),
    cost_nanos          UInt64 CODEC(T64),
    unpriced_calls      UInt32 CODEC(T64),
    calls_without_usage UInt32 CODEC(T64),
    tool_calls          UInt32 CODEC(T64),
    tool_errors         UInt32 CODEC(T64),
    tool_empty          UInt32 CODEC(T64),
    guardrail_checks    UInt32 CODEC(T64),
    guardrail_triggers  UInt32 CODEC(T64),
    guardrail_unknown   UInt32 CODEC(T64),
    -- Distinct types, sorted.
    findings            Array(String),
    -- Packed as schema/catalog_scores.go says.
    packed_scores       Array(String),
    -- schema.Details as JSON, or empty.
    details             String,

    -- The Nested column calls, written out so that each array can have its codec.
    -- schema.CallKind and schema.CallFlags.
    `calls.kind`               Array(UInt8) CODEC(LZ4),
    `calls.flags`              Array(UInt8) CODEC(LZ4),
    `calls.span_id`            Array(FixedString(8)) CODEC(NONE),
    -- Microseconds from the trace's start.
    `calls.end_offset_us`      Array(UInt64) CODEC(T64),
    `calls.duration_us`        Array(UInt64) CODEC(T64),
    `calls.step`               Array(UInt32) CODEC(T64),
    -- Packed as schema/labels.go says.
    `calls.labels`             Array(LowCardinality(String)),
    -- Empty where the call has the trace's user, session and attributes. Otherwise all three, as JSON:
    -- {"user_id": "", "session_id": "", "attrs": {}}.
    `calls.context`            Array(String) CODEC(LZ4),
    `calls.input_tokens`       Array(UInt32) CODEC(T64),
    `calls.output_tokens`      Array(UInt32) CODEC(T64),
    `calls.cache_read_tokens`  Array(UInt32) CODEC(T64),
    `calls.cache_write_tokens` Array(UInt32) CODEC(T64),
    `calls.reasoning_tokens`   Array(UInt32) CODEC(T64),
    `calls.cost_nanos`         Array(UInt64) CODEC(T64),
    -- schema.AppliedPrice as JSON, or empty.
    `calls.price`              Array(LowCardinality(String)),

    -- A page of sessions looks for many ids at once, and their false matches add up.
    INDEX by_session session_id TYPE bloom_filter(0.0001) GRANULARITY 1,
    INDEX by_user user_id TYPE bloom_filter(0.001) GRANULARITY 1,
    -- The first finds one eval run, and the second all of them.
    INDEX by_eval_run eval_run_id TYPE bloom_filter(0.001) GRANULARITY 1,
    INDEX by_any_eval_run eval_run_id TYPE minmax GRANULARITY 1,
    INDEX by_last_end last_end TYPE minmax GRANULARITY 1,
    INDEX by_cost cost_nanos TYPE minmax GRANULARITY 1,
    INDEX by_update (updated_at, changed_at) TYPE minmax GRANULARITY 1
) ENGINE = ReplacingMergeTree(row_version, deleted)
ORDER BY (project, hour, slot, trace_id)
SETTINGS index_granularity = 2048, min_compress_block_size = 8192, min_bytes_for_wide_part = 33554432, default_compression_codec = 'ZSTD(1)',
    primary_key_ratio_of_unique_prefix_values_to_skip_suffix_columns = 1,
    merge_selector_base = 10, enable_vertical_merge_algorithm = 0, fsync_after_insert = 1, fsync_part_directory = 1;

-- A change detector, never a measure. Before and after it writes summaries, a batch adds a mark to each hour in which
-- one of their spans starts. A rollup is current while it was built from the hour's present count.
CREATE TABLE IF NOT EXISTS hour_marks (
    project   LowCardinality(String),
    hour      DateTime('UTC'),
    marks     SimpleAggregateFunction(sum, UInt64),
    marked_at SimpleAggregateFunction(max, DateTime64(6, 'UTC'))
) ENGINE = AggregatingMergeTree
ORDER BY (project, hour)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- Records and spans that were not stored. The key makes a replayed rejection count once.
CREATE TABLE IF NOT EXISTS rejections (
    project     LowCardinality(String),
    source      LowCardinality(String),
    topic       LowCardinality(String),
    partition   Int32,
    offset      Int64,
    position    Int32,
    rejected_at DateTime64(3, 'UTC'),
    reason      LowCardinality(String),
    detail      String,
    trace_id    FixedString(16),
    span_id     FixedString(8)
) ENGINE = ReplacingMergeTree
ORDER BY (project, source, topic, partition, offset, position)
TTL toDateTime(rejected_at) + INTERVAL 30 DAY
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- The price lists that ingesters use. The highest revision is the current one, for every project.
CREATE TABLE IF NOT EXISTS price_revisions (
    revision     UInt32,
    digest       UInt64,
    published_at DateTime('UTC'),
    list         String CODEC(ZSTD(3)),
    own          String CODEC(ZSTD(3))
) ENGINE = MergeTree
ORDER BY revision
SETTINGS index_granularity = 1, fsync_after_insert = 1, fsync_part_directory = 1;

-- What each run of `spanledger reprice` changed, by model.
CREATE TABLE IF NOT EXISTS restatements (
    project         LowCardinality(String),
    started_at      DateTime64(3, 'UTC'),
    provider        String,
    model           String,
    updated_at      DateTime64(6, 'UTC'),
    range_from      DateTime64(3, 'UTC'),
    range_to        DateTime64(3, 'UTC'),
    price_revision  UInt32,
    finished        Bool,
    calls           UInt64,
    before_nanos    UInt64,
    after_nanos     UInt64,
    unpriced_before UInt64,
    unpriced_after  UInt64
) ENGINE = ReplacingMergeTree(updated_at)
ORDER BY (project, started_at, provider, model)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- Values that are made once for an installation.
CREATE TABLE IF NOT EXISTS installation (
    name  String,
    value String
) ENGINE = MergeTree
ORDER BY name
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;
