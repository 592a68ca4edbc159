//go:build interop

// Package interop runs Spanledger's binaries with the real programs that they meet in production.
package interop

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"spanledger/internal/engine"
	"spanledger/internal/testrig"
)

// rig is what is too slow to start for each test. Tests keep apart by topic, group and database.
var rig struct {
	root, bin  string
	kafka      *testrig.Kafka
	clickhouse string // host and port
}

// The passwords that deploy/clickhouse/users.xml reads from the environment.
const (
	writerPassword = "CLICKHOUSE_WRITER_PASSWORD"
	readerPassword = "CLICKHOUSE_READER_PASSWORD"
)

func TestMain(m *testing.M) {
	engine.RunChildIfAsked()
	if err := run(context.Background(), m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, m *testing.M) (err error) {
	dir, err := os.MkdirTemp("", "spanledger-interop-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if rig.root, err = testrig.Root(ctx); err != nil {
		return err
	}
	rig.bin = filepath.Join(dir, "bin")
	if err := testrig.Build(ctx, rig.bin); err != nil {
		return err
	}
	clickhouse, err := startClickHouse(ctx, filepath.Join(dir, "engine"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, clickhouse.Stop()) }()
	if rig.kafka, err = testrig.StartKafka(ctx, testrig.KafkaOptions{Dir: dir, Secured: true}); err != nil {
		return err
	}
	defer func() { rig.kafka.Kill() }()
	m.Run()
	return nil
}

// startClickHouse gives the engine the users of the Compose stack, from users.d as there.
func startClickHouse(ctx context.Context, dir string) (*engine.Engine, error) {
	err := errors.Join(
		os.Setenv(writerPassword, rand.Text()), os.Setenv(readerPassword, rand.Text()),
		os.CopyFS(filepath.Join(dir, "users.d"), os.DirFS(deployed("clickhouse"))))
	if err != nil {
		return nil, err
	}
	e, err := engine.Start(ctx, engine.Options{Dir: dir, Progress: os.Stderr})
	if err != nil {
		return nil, err
	}
	dsn, err := url.Parse(e.DSN())
	rig.clickhouse = dsn.Host
	return e, err
}

func deployed(name string) string { return filepath.Join(rig.root, "deploy", name) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
