package database

import (
	"context"
	"maps"
	"time"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/cenkalti/backoff/v5"
)

const (
	// Replicas order their inserts by refusing one while another lacks its quorum, and a read while they catch up.
	codeQuorumBusy    = 286
	codeReplicaBehind = 289
	turnPatience      = 10 * time.Second
)

// Connect opens the configured database, on one node or on a cluster, once it has been migrated.
func Connect(ctx context.Context, config Config) (driver.Conn, error) {
	options, err := config.Options()
	if err != nil {
		return nil, err
	}
	if config.Cluster == "" {
		return OpenNode(ctx, options)
	}
	layout, err := Discover(ctx, config)
	if err != nil {
		return nil, err
	}
	maps.Copy(options.Settings, layout.settings())
	conn, err := OpenNode(ctx, options)
	if err != nil {
		return nil, err
	}
	return &clusterConn{Conn: conn, Layout: layout}, nil
}

// settings make a cluster behave as one node does: a read sees every acknowledged write, or fails.
func (l Layout) settings() clickhouse.Settings {
	settings := clickhouse.Settings{
		"distributed_foreground_insert": 1, "skip_unavailable_shards": 0,
		// A subquery or an INSERT SELECT means the whole table, not each shard's share.
		"distributed_product_mode": "global", "parallel_distributed_insert_select": 0,
	}
	if l.Replicated() {
		maps.Copy(settings, clickhouse.Settings{
			"insert_quorum": "auto", "insert_quorum_parallel": 0, "select_sequential_consistency": 1,
			"insert_quorum_timeout": time.Minute.Milliseconds(),
			// The replica that took the writes is the one that need not catch up.
			"load_balancing": "in_order",
		})
	}
	return settings
}

// clusterConn is a connection that knows the other nodes, and waits its turn at replicated tables.
type clusterConn struct {
	driver.Conn
	Layout
}

func (c *clusterConn) InsertInput(ctx context.Context, query string, input proto.Input) error {
	return inTurn(ctx, func() error { return c.Conn.(driver.InputInserter).InsertInput(ctx, query, input) })
}

func (c *clusterConn) Exec(ctx context.Context, query string, args ...any) error {
	return inTurn(ctx, func() error { return c.Conn.Exec(ctx, query, args...) })
}

func (c *clusterConn) Query(ctx context.Context, query string, args ...any) (rows driver.Rows, err error) {
	err = inTurn(ctx, func() (err error) {
		rows, err = c.Conn.Query(ctx, query, args...) //nolint:sqlclosecheck // The caller closes them.
		return err
	})
	return rows, err
}

func (c *clusterConn) QueryRow(ctx context.Context, query string, args ...any) (row driver.Row) {
	_ = inTurn(ctx, func() error {
		row = c.Conn.QueryRow(ctx, query, args...)
		return row.Err()
	})
	return row
}

func inTurn(ctx context.Context, try func() error) error {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = 10*time.Millisecond, 250*time.Millisecond
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := try()
		if !HasCode(err, codeQuorumBusy) && !HasCode(err, codeReplicaBehind) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(turnPatience))
	return err
}

// Ping fails while any shard is away, since no answer is whole without it.
func (c *clusterConn) Ping(ctx context.Context) error {
	var shards uint64
	return c.Conn.QueryRow(ctx, "SELECT sum(dummy + 1) FROM cluster(?, system.one)", c.Cluster).Scan(&shards)
}
