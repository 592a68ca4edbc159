package app

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"

	"spanledger/internal/database"
	"spanledger/internal/engine"
	"spanledger/migrations"
	"spanledger/pipeline"
	"spanledger/query"
	"spanledger/store"
)

// Embedded says what a command does where no ClickHouse is configured.
type Embedded int

const (
	// NoEngine is for the services of a cluster, which need a DSN.
	NoEngine Embedded = iota
	// OwnEngine starts the engine, and fails if another process has its directory.
	OwnEngine
	// AnyEngine uses the engine of a running `up`, or else starts one for as long as the command runs.
	AnyEngine
)

// Connect opens the database, and brings its schema up to date.
func (p *Process) Connect(ctx context.Context, embedded Embedded) error {
	dsn, err := p.findDatabase(ctx, embedded)
	if err != nil {
		return err
	}
	target := p.config.ClickHouse
	target.DSN = dsn
	if err := migrations.Migrate(ctx, target, query.Views()...); err != nil {
		return err
	}
	if p.conn, err = database.Connect(ctx, target); err != nil {
		return err
	}
	p.onStop(p.conn.Close)
	p.checks = append(p.checks, func(ctx context.Context) error {
		if err := p.conn.Ping(ctx); err != nil {
			return fmt.Errorf("ClickHouse does not answer: %w", err)
		}
		return nil
	})
	p.store = store.New(p.conn)
	key, err := p.store.Remember(ctx, "key", rand.Text())
	p.rules = pipeline.Rules{Dialects: p.config.Dialects, Redaction: p.config.Redaction, Key: []byte(key)}
	return err
}

func (p *Process) findDatabase(ctx context.Context, embedded Embedded) (dsn string, err error) {
	if dsn = p.config.ClickHouse.DSN; dsn != "" {
		options, err := database.Options(dsn)
		if err == nil {
			p.Where = "ClickHouse at " + strings.Join(options.Addr, ", ") + ", database " + options.Auth.Database
		}
		return dsn, err
	}
	if embedded == NoEngine {
		return "", errors.New("name a ClickHouse with --clickhouse DSN or clickhouse.dsn, or use `spanledger up`, which brings its own")
	}
	dir, err := p.config.DataDir()
	if err != nil {
		return "", err
	}
	p.Where = "the embedded ClickHouse in " + dir
	if dsn, running := engine.Running(dir); running && embedded == AnyEngine {
		return dsn, nil
	}
	running, err := engine.Start(ctx, engine.Options{Dir: dir, Progress: os.Stderr})
	if err != nil {
		return "", err
	}
	p.start(func(ctx context.Context) error {
		select {
		case <-ctx.Done():
		case <-running.Done():
		}
		return running.Stop()
	})
	return running.DSN(), nil
}
