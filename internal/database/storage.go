package database

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// LocalSuffix ends the name of the table that holds a node's share of a sharded table.
const LocalSuffix = "_local"

// Storage is where a table's rows lie: in the table itself, or in a local table on each node of a cluster.
type Storage struct {
	conn           driver.Conn
	table, cluster string
}

var distributedOver = regexp.MustCompile(`^Distributed\('([^']+)'`)

// StorageOf finds the storage of a table of the connection's database.
func StorageOf(ctx context.Context, conn driver.Conn, table string) (Storage, error) {
	var engine string
	const query = "SELECT engine_full FROM system.tables WHERE database = currentDatabase() AND name = ?"
	if err := conn.QueryRow(ctx, query, table).Scan(&engine); err != nil {
		return Storage{}, fmt.Errorf("find the table %s: %w", table, err)
	}
	if match := distributedOver.FindStringSubmatch(engine); match != nil {
		return Storage{conn: conn, table: table + LocalSuffix, cluster: match[1]}, nil
	}
	return Storage{conn: conn, table: table}, nil
}

// Exec runs an ALTER, DELETE or OPTIMIZE on every node, with $table standing for the table. The statement must
// read no other table, and use no external table: on a cluster it runs later, and on other nodes.
func (s Storage) Exec(ctx context.Context, statement string, args ...any) error {
	target := s.table
	if s.cluster != "" {
		target += " ON CLUSTER '" + s.cluster + "'"
	}
	return s.conn.Exec(ctx, strings.Replace(statement, "$table", target, 1), args...)
}

// System is a subquery with the table's rows of a system table such as parts or mutations, from each shard.
func (s Storage) System(name string) string {
	from := "system." + name
	if s.cluster != "" {
		from = "cluster('" + s.cluster + "', " + from + ")"
	}
	return "(SELECT * FROM " + from + " WHERE database = currentDatabase() AND table = '" + s.table + "')"
}
