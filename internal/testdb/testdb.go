// Package testdb gives a test a migrated database of its own. The test's TestMain must call chtest.Main.
package testdb

import (
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"spanledger/internal/chtest"
	"spanledger/internal/database"
	"spanledger/migrations"
)

// Open connects to a fresh database that has the given views.
func Open(t testing.TB, views ...string) driver.Conn {
	t.Helper()
	return OpenDSN(t, chtest.DSN(t), views...)
}

// OpenDSN migrates the DSN's database, and connects to it.
func OpenDSN(t testing.TB, dsn string, views ...string) driver.Conn {
	t.Helper()
	if err := migrations.Apply(t.Context(), dsn, views...); err != nil {
		t.Fatal(err)
	}
	conn, err := database.Open(t.Context(), dsn)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}
