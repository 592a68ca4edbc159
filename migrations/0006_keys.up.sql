-- API keys. A revoked row replaces a live one whichever is written first, so nothing brings a key back.
CREATE TABLE IF NOT EXISTS api_keys (
    project    LowCardinality(String),
    id         String,
    name       String,
    scopes     Array(String),
    -- The key's SHA-256, in hex. Keys are random, so a slow hash would add nothing.
    hash       String,
    created_at DateTime64(6, 'UTC'),
    revoked    UInt8
) ENGINE = ReplacingMergeTree(revoked)
ORDER BY (project, id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;
