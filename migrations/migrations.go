// Package migrations holds the SQL schema, and applies it.
package migrations

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/golang-migrate/migrate/v4"
	migratedb "github.com/golang-migrate/migrate/v4/database"
	migrateclickhouse "github.com/golang-migrate/migrate/v4/database/clickhouse"
	"github.com/golang-migrate/migrate/v4/source"
	"github.com/golang-migrate/migrate/v4/source/iofs"

	"spanledger/internal/database"
)

//go:embed *.sql
var files embed.FS

// Apply brings the DSN's database up to date, and then runs the statements that define its views. Any number of
// processes may call it together. ClickHouse has no transactions, so every migration can be run twice, and one that
// a crash interrupted is run again from its start.
func Apply(ctx context.Context, dsn string, views ...string) error {
	conn, err := database.Open(ctx, dsn)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	return database.WithLock(ctx, conn, "migration", func() error {
		if err := migrateUp(dsn); err != nil {
			return fmt.Errorf("migrate the ClickHouse schema: %w", err)
		}
		for _, view := range views {
			if err := conn.Exec(ctx, view); err != nil {
				return fmt.Errorf("create a view: %w", err)
			}
		}
		return nil
	})
}

func migrateUp(dsn string) error {
	options, err := database.Options(dsn)
	if err != nil {
		return err
	}
	// database/sql keeps its own pool, and the driver refuses these sizes there.
	options.MaxOpenConns, options.MaxIdleConns = 0, 0
	db := clickhouse.OpenDB(options)
	defer func() { _ = db.Close() }()

	target, err := migrateclickhouse.WithInstance(db, &migrateclickhouse.Config{
		MultiStatementEnabled: true,
		// The default, TinyLog, can be left unreadable by a crash.
		MigrationsTableEngine: "MergeTree",
	})
	if err != nil {
		return err
	}
	steps, err := iofs.New(files, ".")
	if err != nil {
		return err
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
