package database

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

const (
	codeQueryIDInUse  = 216
	lockRetryInterval = 50 * time.Millisecond
)

// WithLock runs work while no other process that talks to the same server or cluster holds the lock of that name.
//
// The lock is a slow, endless query under a fixed id, of which ClickHouse runs only one at a time. It ends with
// its connection, so a holder that crashes leaves nothing to clean up and nothing to time out.
func WithLock(ctx context.Context, conn driver.Conn, name string, work func() error) error {
	if cluster, ok := conn.(*clusterConn); ok {
		return cluster.withLock(ctx, name, work)
	}
	var database string
	if err := conn.QueryRow(ctx, "SELECT currentDatabase()").Scan(&database); err != nil {
		return fmt.Errorf("take the %s lock: %w", name, err)
	}
	for {
		release, err := tryLock(ctx, conn, "spanledger-lock/"+database+"/"+name)
		if err == nil {
			defer release()
			return work()
		}
		if !HasCode(err, codeQueryIDInUse) {
			return fmt.Errorf("take the %s lock: %w", name, err)
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("wait for another process's %s lock: %w", name, ctx.Err())
		case <-time.After(lockRetryInterval):
		}
	}
}

func tryLock(ctx context.Context, conn driver.Conn, id string) (release func(), err error) {
	ctx, cancel := context.WithCancel(ctx)
	ctx = clickhouse.Context(ctx, clickhouse.WithQueryID(id), clickhouse.WithSettings(clickhouse.Settings{
		"max_block_size": 1, "max_threads": 1, "max_execution_time": 0, "replace_running_query": 0,
	}))
	rows, err := conn.Query(ctx, "SELECT sleepEachRow(0.02) FROM numbers(1000000000)")
	if err != nil {
		cancel()
		return nil, err
	}
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		for rows.Next() { //nolint:revive // The rows only keep the query alive.
		}
		_ = rows.Close()
	}()
	return func() { cancel(); <-drained }, nil
}

// withLock takes the lock on a majority of the first shard's replicas. Every process takes them in the same order.
func (c *clusterConn) withLock(ctx context.Context, name string, work func() error) error {
	replicas := c.Shards[0]
	var reached int
	var failure error
	for _, node := range slices.Backward(replicas) {
		conn, err := connect(ctx, node)
		if err != nil {
			failure = cannotUse(node, err)
			continue
		}
		defer conn.Close()
		inner := work
		reached, work = reached+1, func() error { return WithLock(ctx, conn, name, inner) }
	}
	if reached <= len(replicas)/2 {
		return fmt.Errorf("take the %s lock on most replicas: %w", name, failure)
	}
	return work()
}
