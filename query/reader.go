// Package query holds everything that reads from ClickHouse: filters, metrics, traces and the SQL views.
package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"spanledger/schema"
)

// planningGrace is how long past the timeout a statement that is still being planned keeps its slot.
const planningGrace = 10 * time.Second

// Config limits what queries may use, so that they cannot starve ingestion.
type Config struct {
	Timeout       time.Duration `yaml:"timeout" help:"How long one query may wait and run."`
	MaxMemoryMB   int           `yaml:"max_memory_mb" help:"How much of ClickHouse's memory one query may use, in MiB."`
	MaxRows       int           `yaml:"max_rows" help:"The most rows in one answer."`
	MaxConcurrent int           `yaml:"max_concurrent" help:"How many queries run at once; others wait."`
}

// DefaultConfig returns the default limits.
func DefaultConfig() Config {
	return Config{Timeout: 30 * time.Second, MaxMemoryMB: 2048, MaxRows: 100_000, MaxConcurrent: 4}
}

// Validate reports limits that would stop every query.
func (c Config) Validate() error {
	if c.Timeout <= 0 || c.MaxMemoryMB <= 0 || c.MaxRows <= 0 || c.MaxConcurrent <= 0 {
		return errors.New("timeout, max_memory_mb, max_rows and max_concurrent must be above zero")
	}
	return nil
}

// Options configures a Reader. A zero Config means DefaultConfig.
type Options struct {
	Config Config
	// Redact is applied to the texts in filters, so that a filter on an email address finds its pseudonym.
	Redact func(string) string
}

// Reader answers queries. It is safe for concurrent use.
type Reader struct {
	conn   driver.Conn
	config Config
	redact func(string) string
	slots  chan struct{}
	// niceness is how far statements yield the CPU to ingestion.
	niceness int
	hours    *recent[projectCube, []hourState]
	progress *recent[string, schema.Progress]
}

// New makes a Reader.
func New(conn driver.Conn, options Options) *Reader {
	config := cmp.Or(options.Config, DefaultConfig())
	if options.Redact == nil {
		options.Redact = verbatim
	}
	return &Reader{
		conn: conn, config: config, redact: options.Redact, slots: make(chan struct{}, config.MaxConcurrent), niceness: 10,
		hours: new(recent[projectCube, []hourState]), progress: new(recent[string, schema.Progress]),
	}
}

// forPointReads shares the reader's limits. Its statements read rows by their keys, which is too little to starve ingestion.
func (r *Reader) forPointReads() *Reader {
	point := *r
	point.niceness = 0
	return &point
}

func verbatim(text string) string { return text }

// each runs a statement within the limits, and calls scan for each of its rows. Args may be nil.
func (r *Reader) each(ctx context.Context, sql string, args *params, scan func(driver.Rows) error) error {
	return r.run(ctx, sql, args, func(rows driver.Rows) error {
		for rows.Next() {
			if err := scan(rows); err != nil {
				return err
			}
		}
		return rows.Err()
	})
}

// run runs a statement within the limits, and hands its rows to read.
func (r *Reader) run(ctx context.Context, sql string, args *params, read func(driver.Rows) error) error {
	limited, cancel := context.WithTimeout(ctx, r.config.Timeout)
	defer cancel()
	err := r.runInSlot(limited, sql, args, read)
	if err == nil || ctx.Err() != nil {
		return cmp.Or(ctx.Err(), err)
	}
	var refusal *clickhouse.Exception
	if errors.As(err, &refusal) && proto.Error(refusal.Code) == proto.ErrMemoryLimitExceeded {
		return &LimitError{"max_memory_mb", fmt.Sprintf("the query needs more than %d MiB, or more than ClickHouse has free", r.config.MaxMemoryMB)}
	}
	// The connection's deadline can pass a moment before the context notices its own.
	if deadline, _ := limited.Deadline(); !time.Now().Before(deadline) {
		return &LimitError{"timeout", fmt.Sprintf("the query took more than %s", r.config.Timeout)}
	}
	return err
}

// runInSlot keeps the slot until ClickHouse has planned the statement, even if the caller has left. Planning cannot be
// cancelled, so callers that give up and ask again would otherwise pile up work there without bound.
func (r *Reader) runInSlot(ctx context.Context, sql string, args *params, read func(driver.Rows) error) error {
	select {
	case r.slots <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	statement, cancel := context.WithTimeout(context.WithoutCancel(ctx), r.config.Timeout+planningGrace)
	var rows driver.Rows
	var err error
	planned, values := make(chan struct{}), args.list()
	go func() {
		defer close(planned)
		rows, err = r.conn.Query(clickhouse.Context(statement, clickhouse.WithSettings(r.settings())), sql, values...) //nolint:sqlclosecheck // release does.
	}()
	release := func() {
		if <-planned; ctx.Err() != nil {
			cancel()
		}
		if err == nil {
			_ = rows.Close()
		}
		cancel()
		<-r.slots
	}
	select {
	case <-ctx.Done():
		go release()
		return ctx.Err()
	case <-planned:
	}
	defer release()
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, cancel)()
	return read(rows)
}

// settings holds ClickHouse to the limits. The driver adds max_execution_time from the context's deadline.
func (r *Reader) settings() clickhouse.Settings {
	memory := r.config.MaxMemoryMB << 20
	return clickhouse.Settings{
		"max_memory_usage":                   memory,
		"max_bytes_before_external_group_by": memory / 2,
		"os_thread_priority":                 r.niceness,
		// The branches of one statement must see the same rows, which older servers do not ensure by default.
		"enable_shared_storage_snapshot_in_query": 1,
	}
}
