-- What the traces that started in one hour add up to, once for each cube in schema/catalog_cubes.go. A cube fills only
-- its own fields and columns. An hour's groups are one row, so a reader sees a whole rebuild or none of it.
CREATE TABLE IF NOT EXISTS rollups (
    project     LowCardinality(String),
    cube        LowCardinality(String),
    hour        DateTime('UTC'),
    -- The sum of the hour's marks, read before its traces were. The rollup is current while the sum stays the same.
    marks       UInt64,
    -- The distinct values of groups.hour. Calls can end long after their trace started.
    group_hours Array(DateTime('UTC')),
    groups      Nested(
        hour                      DateTime('UTC'),

        eval                      Bool,
        service                   LowCardinality(String),
        environment               LowCardinality(String),
        version                   LowCardinality(String),
        agent                     LowCardinality(String),
        workflow                  LowCardinality(String),
        instrumentation           LowCardinality(String),
        provider                  LowCardinality(String),
        model                     LowCardinality(String),
        finish_reason             LowCardinality(String),
        tool                      LowCardinality(String),
        error_type                LowCardinality(String),
        guardrail                 LowCardinality(String),
        guardrail_phase           LowCardinality(String),
        step                      UInt64,
        finding                   Array(LowCardinality(String)),
        error                     Bool,
        failed                    Bool,
        running                   Bool,
        -- A sum in the cubes of calls, and a field in those of traces.
        steps                     UInt64,

        model_calls               UInt64,
        llm_calls                 UInt64,
        llm_errors                UInt64,
        input_tokens              UInt64,
        output_tokens             UInt64,
        cache_read_tokens         UInt64,
        cache_write_tokens        UInt64,
        reasoning_tokens          UInt64,
        total_tokens              UInt64,
        cost_nanos                UInt64,
        unpriced_calls            UInt64,
        calls_without_usage       UInt64,
        tool_calls                UInt64,
        tool_errors               UInt64,
        tool_empty                UInt64,
        tool_successes            UInt64,
        guardrail_checks          UInt64,
        guardrail_triggers        UInt64,
        guardrail_unknown         UInt64,
        guardrail_verdicts        UInt64,
        traces                    UInt64,
        spans                     UInt64,
        error_traces              UInt64,
        failed_traces             UInt64,
        running_traces            UInt64,
        trace_unpriced_calls      UInt64,
        trace_calls_without_usage UInt64,

        llm_micros_sum            UInt64,
        llm_micros_min            Nullable(UInt64),
        llm_micros_max            Nullable(UInt64),
        llm_micros_buckets        Array(UInt16),
        llm_micros_counts         Array(UInt32),

        tool_micros_sum           UInt64,
        tool_micros_min           Nullable(UInt64),
        tool_micros_max           Nullable(UInt64),
        tool_micros_buckets       Array(UInt16),
        tool_micros_counts        Array(UInt32),

        trace_steps_sum           UInt64,
        trace_steps_min           Nullable(UInt64),
        trace_steps_max           Nullable(UInt64),
        trace_steps_buckets       Array(UInt16),
        trace_steps_counts        Array(UInt32),

        trace_tokens_sum          UInt64,
        trace_tokens_min          Nullable(UInt64),
        trace_tokens_max          Nullable(UInt64),
        trace_tokens_buckets      Array(UInt16),
        trace_tokens_counts       Array(UInt32),

        trace_cost_nanos_sum      UInt64,
        trace_cost_nanos_min      Nullable(UInt64),
        trace_cost_nanos_max      Nullable(UInt64),
        trace_cost_nanos_buckets  Array(UInt16),
        trace_cost_nanos_counts   Array(UInt32),

        trace_micros_sum          UInt64,
        trace_micros_min          Nullable(UInt64),
        trace_micros_max          Nullable(UInt64),
        trace_micros_buckets      Array(UInt16),
        trace_micros_counts       Array(UInt32)
    )
) ENGINE = ReplacingMergeTree(marks)
ORDER BY (project, cube, hour)
SETTINGS index_granularity = 24, fsync_after_insert = 1, fsync_part_directory = 1;
