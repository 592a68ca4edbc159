package chtest_test

import (
	"database/sql"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"

	"spanledger/internal/chtest"
)

func TestMain(m *testing.M) { chtest.Main(m) }

func open(t *testing.T, dsn, database string) (db *sql.DB, named string) {
	t.Helper()
	options, err := clickhouse.ParseDSN(dsn)
	if err != nil {
		t.Fatal(err)
	}
	named, options.Auth.Database = options.Auth.Database, database
	db = clickhouse.OpenDB(options)
	t.Cleanup(func() { db.Close() })
	return db, named
}

func TestEachDSNNamesAFreshDatabaseThatTheReaderSees(t *testing.T) {
	for range 2 {
		dsn := chtest.DSN(t)
		owner, database := open(t, dsn, "system")
		for _, statement := range []string{
			"CREATE DATABASE " + database,
			"CREATE TABLE " + database + ".t ENGINE = MergeTree ORDER BY n AS SELECT 7 AS n",
		} {
			if _, err := owner.Exec(statement); err != nil {
				t.Fatal(err)
			}
		}
		reader, _ := open(t, chtest.ReaderDSN(t, dsn), database)
		var n int
		if err := reader.QueryRow("SELECT n FROM t").Scan(&n); err != nil || n != 7 {
			t.Fatalf("reader got %d, %v", n, err)
		}
		if _, err := reader.Exec("DROP TABLE t"); err == nil {
			t.Fatal("the reader dropped a table")
		}
	}
}
