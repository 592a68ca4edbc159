package database

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// Storage is where a table's rows lie: in the table itself, or in a local table on each shard.
type Storage struct {
	conn   driver.Conn
	layout Layout
	table  string
}

// StorageOf finds the storage of a table of the connection's database.
func StorageOf(ctx context.Context, conn driver.Conn, table string) (Storage, error) {
	s := Storage{conn: conn}
	if cluster, ok := conn.(*clusterConn); ok {
		s.layout = cluster.Layout
	}
	const query = "SELECT name FROM system.tables WHERE database = currentDatabase() AND name = ?"
	if err := conn.QueryRow(ctx, query, s.layout.Local(table)).Scan(&s.table); err != nil {
		return Storage{}, fmt.Errorf("find the table %s: %w", table, err)
	}
	return s, nil
}

// Exec runs an ALTER, DELETE or OPTIMIZE on every shard, with $table standing for the table. Replication takes it to
// the other replicas. The statement must read no other table, and use no external table.
func (s Storage) Exec(ctx context.Context, statement string, args ...any) error {
	statement = strings.Replace(statement, "$table", s.table, 1)
	if !s.layout.Sharded() {
		return s.conn.Exec(ctx, statement, args...)
	}
	for _, replicas := range s.layout.Shards {
		conn, err := connectToAny(ctx, replicas)
		if err != nil {
			return err
		}
		if err := errors.Join(conn.Exec(ctx, statement, args...), conn.Close()); err != nil {
			return err
		}
	}
	return nil
}

func connectToAny(ctx context.Context, replicas []*clickhouse.Options) (conn driver.Conn, err error) {
	for _, node := range replicas {
		if conn, err = connect(ctx, node); err == nil {
			break
		}
		err = cannotUse(node, err)
	}
	return conn, err
}
