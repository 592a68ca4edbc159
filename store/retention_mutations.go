package store

import (
	"context"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/ext"

	"spanledger/internal/database"
	"spanledger/schema"
)

// Rows are removed by mutations, which rewrite their parts. A lightweight DELETE would only hide them, and leave both
// the bytes and the disk space where they were.
const (
	// idsPerMutation keeps a statement within what ZooKeeper takes in one node.
	idsPerMutation = 10_000
	// mutationsAtOnce is how many are queued together, for ClickHouse to apply in few passes over each part.
	mutationsAtOnce = 100
	mutationTimeout = 6 * time.Hour
)

// WithLock runs work while no other process holds the lock of that name.
func (s *Store) WithLock(ctx context.Context, name string, work func() error) error {
	return database.WithLock(ctx, s.conn, name, work)
}

// mutate applies the commands to a table, and returns once the last is done. ClickHouse keeps their text, so they
// must not name a person.
func (s *Store) mutate(ctx context.Context, table string, commands ...string) error {
	ctx, cancel := context.WithTimeout(ctx, mutationTimeout)
	defer cancel()
	storage, err := database.StorageOf(ctx, s.conn, table)
	if err != nil {
		return err
	}
	for i, command := range commands {
		settings := clickhouse.Settings{"mutations_sync": 0, "max_query_size": len(command) + 1<<10, "distributed_ddl_task_timeout": -1}
		if i+1 == len(commands) || (i+1)%mutationsAtOnce == 0 {
			settings["mutations_sync"] = 2
		}
		if err := storage.Exec(clickhouse.Context(ctx, clickhouse.WithSettings(settings)), "ALTER TABLE $table "+command); err != nil {
			return fmt.Errorf("delete from %s: %w", table, err)
		}
	}
	return nil
}

// deleteTraces makes the commands that delete the traces' rows, of those that meet the condition.
func deleteTraces(partition, condition string, ids []schema.TraceID) (commands []string) {
	for some := range slices.Chunk(ids, idsPerMutation) {
		commands = append(commands, "DELETE "+partition+" WHERE "+condition+" AND trace_id IN "+idList(some))
	}
	return commands
}

func inPartition(day time.Time) string {
	return "IN PARTITION ID '" + day.UTC().Format("20060102") + "'"
}

// literal writes any bytes as a string, with nothing to escape.
func literal(text string) string { return "x'" + hex.EncodeToString([]byte(text)) + "'" }

func ofProject(project string) string { return "project = " + literal(project) }

func idList(ids []schema.TraceID) string {
	list := make([]string, len(ids))
	for i, id := range ids {
		list[i] = literal(string(id[:]))
	}
	return "(" + strings.Join(list, ",") + ")"
}

// amongKnown is a condition for a query whose context is from withKnown.
const amongKnown = "trace_id IN (SELECT trace_id FROM known)"

// withKnown sends the ids beside a query. Such queries can name a person too, so they stay out of the query log.
func withKnown(ctx context.Context, ids []schema.TraceID) (context.Context, error) {
	// The zero id is no trace's, and keeps the table from being empty.
	keys := make([]FragmentKey, len(ids)+1)
	for i, id := range ids {
		keys[i].TraceID = id
	}
	table, err := keyTable(keys)
	return unlogged(ctx, table), err
}

func unlogged(ctx context.Context, tables ...*ext.Table) context.Context {
	return clickhouse.Context(ctx, clickhouse.WithExternalTable(tables...), clickhouse.WithSettings(clickhouse.Settings{
		"log_queries": 0, "use_query_condition_cache": 0, "use_query_cache": 0, "os_thread_priority": 10,
	}))
}

// readColumn reads the only column of a query.
func readColumn[T any](ctx context.Context, s *Store, query string, args ...any) (all []T, err error) {
	var value T
	err = s.scan(ctx, query, args, []any{&value}, func() error {
		all = append(all, value)
		return nil
	})
	return all, err
}

func (s *Store) readIDs(ctx context.Context, query string, args ...any) (ids []schema.TraceID, err error) {
	var id string
	err = s.scan(ctx, query, args, []any{&id}, func() error {
		ids = append(ids, schema.TraceID([]byte(id)))
		return nil
	})
	return ids, err
}
