// Package chtest gives tests a real ClickHouse: one embedded engine for each test binary, and a
// database for each test.
package chtest

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"sync"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"

	"spanledger/internal/engine"
)

// shared is the test binary's engine. Tests have no other way to reach what TestMain owns.
var shared struct {
	sync.Mutex
	dir       string
	engine    *engine.Engine
	err       error
	databases int
}

// Main runs a package's tests and exits. Call it from TestMain, before anything else. The engine
// starts when a test first asks for it.
func Main(m *testing.M) {
	engine.RunChildIfAsked()
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, "chtest:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func run(m *testing.M) (err error) {
	if shared.dir, err = os.MkdirTemp("", "spanledger-chtest-"); err != nil {
		return err
	}
	if m.Run() != 0 {
		err = errors.New("tests failed")
	}
	if shared.engine != nil {
		err = errors.Join(err, shared.engine.Stop())
	}
	return errors.Join(err, os.RemoveAll(shared.dir))
}

// DSN names a database that does not exist yet. It is dropped when the test ends.
func DSN(t testing.TB) string {
	t.Helper()
	e := sharedEngine(t)
	shared.Lock()
	shared.databases++
	database := fmt.Sprintf("%s_test_%d", engine.Database, shared.databases)
	shared.Unlock()
	t.Cleanup(func() {
		if err := drop(e, database); err != nil {
			t.Errorf("chtest: drop %s: %v", database, err)
		}
	})
	u := parse(t, e.DSN())
	u.Path = database
	return u.String()
}

// ReaderDSN is dsn with the credentials of the read-only user that Grafana gets.
func ReaderDSN(t testing.TB, dsn string) string {
	t.Helper()
	u := parse(t, dsn)
	u.User = parse(t, sharedEngine(t).ReaderDSN()).User
	return u.String()
}

func sharedEngine(t testing.TB) *engine.Engine {
	t.Helper()
	shared.Lock()
	defer shared.Unlock()
	if shared.dir == "" {
		t.Fatal("chtest: TestMain must call chtest.Main")
	}
	if shared.engine == nil && shared.err == nil {
		shared.engine, shared.err = engine.Start(context.Background(), engine.Options{Dir: shared.dir, Progress: os.Stderr})
	}
	if shared.err != nil {
		t.Fatal("chtest:", shared.err)
	}
	return shared.engine
}

func drop(e *engine.Engine, database string) error {
	options, err := clickhouse.ParseDSN(e.DSN())
	if err != nil {
		return err
	}
	options.Auth.Database = "system"
	conn, err := clickhouse.Open(options)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Exec(context.Background(), "DROP DATABASE IF EXISTS "+database)
}

func parse(t testing.TB, dsn string) *url.URL {
	t.Helper()
	u, err := url.Parse(dsn)
	if err != nil {
		t.Fatal("chtest:", err)
	}
	return u
}
