// Package database connects to ClickHouse.
package database

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// DefaultName is the database of a DSN that names none.
const DefaultName = "spanledger"

const (
	dialTimeout         = 5 * time.Second
	maxOpenConns        = 24
	maxIdleConns        = 8
	codeUnknownDatabase = 81
)

// Config names a team's own ClickHouse.
type Config struct {
	DSN string `yaml:"dsn" help:"ClickHouse 25.8 or later, as clickhouse://user:password@host:9000/database. Add ?secure=true for TLS. Without it, spanledger up starts the embedded engine."`
}

// Options reads a DSN, and adds the settings that exactness depends on. Its errors never quote the DSN.
func Options(dsn string) (*clickhouse.Options, error) {
	options, err := clickhouse.ParseDSN(dsn)
	if err != nil {
		return nil, errors.New("the ClickHouse DSN is not of the form clickhouse://user:password@host:9000/database" +
			" (percent-encode any special characters in the password)")
	}
	if options.Auth.Database == "" {
		options.Auth.Database = DefaultName
	}
	if options.DialTimeout == 0 {
		options.DialTimeout = dialTimeout
	}
	if options.MaxOpenConns == 0 {
		options.MaxOpenConns, options.MaxIdleConns = maxOpenConns, maxIdleConns
	}
	// An acknowledged insert must be on disk, and be seen by the next read.
	options.Settings["async_insert"] = 0
	return options, nil
}

// Open connects to the DSN's database, and creates it if it is missing.
func Open(ctx context.Context, dsn string) (driver.Conn, error) {
	options, err := Options(dsn)
	if err != nil {
		return nil, err
	}
	conn, err := connect(ctx, options)
	if HasCode(err, codeUnknownDatabase) {
		if err = create(ctx, *options); err == nil {
			conn, err = connect(ctx, options)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use ClickHouse at %s: %w", strings.Join(options.Addr, ", "), err)
	}
	return conn, nil
}

// HasCode reports whether err is the ClickHouse exception with that code.
func HasCode(err error, code int32) bool {
	exception, ok := errors.AsType[*clickhouse.Exception](err)
	return ok && exception.Code == code
}

func connect(ctx context.Context, options *clickhouse.Options) (driver.Conn, error) {
	conn, err := clickhouse.Open(options)
	if err != nil {
		return nil, err
	}
	if err := conn.Ping(ctx); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

func create(ctx context.Context, options clickhouse.Options) error {
	name := options.Auth.Database
	options.Auth.Database = "system"
	conn, err := connect(ctx, &options)
	if err != nil {
		return err
	}
	ctx = clickhouse.Context(ctx, clickhouse.WithParameters(clickhouse.Parameters{"name": name}))
	return errors.Join(conn.Exec(ctx, "CREATE DATABASE IF NOT EXISTS {name:Identifier}"), conn.Close())
}
