// Package migrations holds the SQL schema, and applies it.
package migrations

import (
	"cmp"
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/golang-migrate/migrate/v4"
	migratedb "github.com/golang-migrate/migrate/v4/database"
	migrateclickhouse "github.com/golang-migrate/migrate/v4/database/clickhouse"
	"github.com/golang-migrate/migrate/v4/source"
	"github.com/golang-migrate/migrate/v4/source/iofs"

	"spanledger/internal/database"
)

//go:embed *.sql
var files embed.FS

// Apply is Migrate for a single node.
func Apply(ctx context.Context, dsn string, views ...string) error {
	return Migrate(ctx, database.Config{DSN: dsn}, views...)
}

// Migrate brings the database up to date, and then runs the statements that define its views. Any number of
// processes may call it together. ClickHouse has no transactions, so every migration can be run twice, and one that
// a crash interrupted is run again from its start.
//
// Each node of a cluster has its own version and lock, so a node that joins later simply catches up. While one is
// away the schema cannot change, but a process that needs no change starts.
func Migrate(ctx context.Context, config database.Config, views ...string) error {
	layout, err := database.Discover(ctx, config)
	if err != nil {
		return err
	}
	var nodes []node
	var away error
	for _, options := range slices.Concat(layout.Shards...) {
		conn, err := database.OpenNode(ctx, options)
		if err != nil {
			away = errors.Join(away, err)
			continue
		}
		defer conn.Close()
		nodes = append(nodes, node{conn: conn, options: *options, layout: layout})
	}
	if len(nodes) == 0 {
		return away
	}
	for _, n := range nodes {
		if err := n.checkLayout(ctx); err != nil {
			return err
		}
	}
	for _, n := range nodes {
		if err := database.WithLock(ctx, n.conn, "migration", func() error { return n.migrate(ctx, away) }); err != nil {
			return fmt.Errorf("migrate the ClickHouse schema at %s: %w", strings.Join(n.options.Addr, ", "), err)
		}
	}
	// A view is checked against its tables, which may lie on any node.
	for _, n := range nodes {
		if err := n.createViews(ctx, views); err != nil && away == nil {
			return err
		}
	}
	return nil
}

// node is one server of a layout.
type node struct {
	conn    driver.Conn
	options clickhouse.Options
	layout  database.Layout
}

// checkLayout refuses tables that were made for other shards or replicas: a trace would be counted on two of them.
func (n node) checkLayout(ctx context.Context) error {
	var made string
	const query = "SELECT comment FROM system.tables WHERE database = currentDatabase() AND name = 'schema_migrations'"
	switch err := n.conn.QueryRow(ctx, query).Scan(&made); {
	case errors.Is(err, sql.ErrNoRows):
		return nil
	case err != nil:
		return err
	case cmp.Or(made, database.Layout{}.String()) != n.layout.String():
		return fmt.Errorf("the database %s was made for %s, not for %s: check clickhouse.cluster, or use a new database",
			n.options.Auth.Database, cmp.Or(made, database.Layout{}.String()), n.layout)
	}
	return nil
}

func (n node) createViews(ctx context.Context, views []string) error {
	return database.WithLock(ctx, n.conn, "migration", func() error {
		for _, view := range views {
			if err := n.conn.Exec(ctx, view); err != nil {
				return fmt.Errorf("create a view: %w", err)
			}
		}
		return nil
	})
}

// migrate applies what is missing, unless away says that some node cannot follow.
func (n node) migrate(ctx context.Context, away error) error {
	// The driver would make this table a TinyLog, which a crash can leave unreadable.
	const versions = `CREATE TABLE IF NOT EXISTS schema_migrations (version Int64, dirty UInt8, sequence UInt64)
ENGINE = MergeTree ORDER BY sequence COMMENT ?`
	if err := n.conn.Exec(ctx, versions, n.layout.String()); err != nil {
		return err
	}
	// database/sql keeps its own pool, and the driver refuses these sizes there.
	n.options.MaxOpenConns, n.options.MaxIdleConns = 0, 0
	db := clickhouse.OpenDB(&n.options)
	defer func() { _ = db.Close() }()

	target, err := migrateclickhouse.WithInstance(db, &migrateclickhouse.Config{MultiStatementEnabled: true})
	if err != nil {
		return err
	}
	steps, err := iofs.New(files, ".")
	if err != nil {
		return err
	}
	if n.layout.Cluster != "" {
		target = clusterDriver{Driver: target, away: away, run: func(statement string) error { return n.runDerived(ctx, statement) }}
	}
	migrator, err := migrate.NewWithInstance("iofs", steps, "clickhouse", target)
	if err != nil {
		return err
	}
	if err := checkVersion(target, steps); err != nil {
		return err
	}
	if err := migrator.Up(); !errors.Is(err, migrate.ErrNoChange) {
		return err
	}
	return nil
}

// checkVersion refuses a schema from the future, and steps back over an interrupted migration.
func checkVersion(target migratedb.Driver, steps source.Driver) error {
	version, dirty, err := target.Version()
	if err != nil || version == migratedb.NilVersion {
		return err
	}
	step, _, err := steps.ReadUp(uint(version))
	if err != nil {
		return fmt.Errorf("the database is at schema version %d, which this build does not know: upgrade Spanledger", version)
	}
	if err := step.Close(); err != nil || !dirty {
		return err
	}
	previous, err := steps.Prev(uint(version))
	if errors.Is(err, fs.ErrNotExist) {
		return target.SetVersion(migratedb.NilVersion, false)
	}
	if err != nil {
		return err
	}
	return target.SetVersion(int(previous), false)
}
