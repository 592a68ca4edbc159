package migrations_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"golang.org/x/sync/errgroup"

	"spanledger/internal/chtest"
	"spanledger/internal/database"
	"spanledger/internal/testdb"
	"spanledger/migrations"
)

func TestMain(m *testing.M) { chtest.Main(m) }

func definitions(t *testing.T, conn driver.Conn) []string {
	t.Helper()
	var tables []string
	err := conn.QueryRow(t.Context(), `SELECT arraySort(groupArray(replaceAll(create_table_query, currentDatabase(), '')))
		FROM system.tables WHERE database = currentDatabase()`).Scan(&tables)
	if err != nil {
		t.Fatal(err)
	}
	return tables
}

func exec(t *testing.T, conn driver.Conn, statement string, args ...any) {
	t.Helper()
	if err := conn.Exec(t.Context(), statement, args...); err != nil {
		t.Fatal(err)
	}
}

func setVersion(t *testing.T, conn driver.Conn, version int, dirty bool) {
	t.Helper()
	exec(t, conn, "INSERT INTO schema_migrations SELECT ?, ?, max(sequence) + 1 FROM schema_migrations", version, dirty)
}

func TestProcessesThatStartTogetherMigrateOnce(t *testing.T) {
	dsn := chtest.DSN(t)
	var starts errgroup.Group
	for range 4 {
		starts.Go(func() error { return migrations.Apply(t.Context(), dsn) })
	}
	if err := starts.Wait(); err != nil {
		t.Fatal(err)
	}
	var runs, versions uint64
	err := testdb.OpenDSN(t, dsn).QueryRow(t.Context(),
		"SELECT count(), uniqExact(version) FROM schema_migrations WHERE dirty").Scan(&runs, &versions)
	if err != nil || runs != versions || runs == 0 {
		t.Fatalf("%d runs of %d migrations, error %v", runs, versions, err)
	}
}

func TestAnInterruptedMigrationIsFinished(t *testing.T) {
	dsn := chtest.DSN(t)
	conn := testdb.OpenDSN(t, dsn)
	want := definitions(t, conn)
	exec(t, conn, "INSERT INTO installation VALUES ('kept', 'yes')")
	exec(t, conn, "DROP TABLE traces")
	files, _ := filepath.Glob("*.up.sql")
	for version := range files {
		setVersion(t, conn, version+1, true)
		if err := migrations.Apply(t.Context(), dsn); err != nil {
			t.Fatalf("after a crash in migration %d: %v", version+1, err)
		}
		if got := definitions(t, conn); !slices.Equal(got, want) {
			t.Fatalf("after a crash in migration %d the tables are\n%s", version+1, strings.Join(got, "\n"))
		}
	}
	var kept uint64
	if err := conn.QueryRow(t.Context(), "SELECT count() FROM installation").Scan(&kept); err != nil || kept != 1 {
		t.Fatalf("%d rows were kept, error %v", kept, err)
	}
}

func TestTheLockOfADeadProcessIsFree(t *testing.T) {
	dsn := chtest.DSN(t)
	conn := testdb.OpenDSN(t, dsn)
	holder, die := context.WithCancel(t.Context())
	err := database.WithLock(holder, conn, "migration", func() error {
		die()
		return migrations.Apply(t.Context(), dsn)
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestANewerSchemaIsRefused(t *testing.T) {
	dsn := chtest.DSN(t)
	setVersion(t, testdb.OpenDSN(t, dsn), 9999, false)
	if err := migrations.Apply(t.Context(), dsn); err == nil || !strings.Contains(err.Error(), "upgrade Spanledger") {
		t.Fatalf("got %v", err)
	}
}

// The driver cuts a migration at every semicolon, even inside a comment.
func TestNoCommentHoldsASemicolon(t *testing.T) {
	files, _ := filepath.Glob("*.sql")
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(text)) {
			if _, comment, _ := strings.Cut(line, "--"); strings.Contains(comment, ";") {
				t.Errorf("%s: %s", file, line)
			}
		}
	}
}
