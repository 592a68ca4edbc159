// Package database connects to ClickHouse.
package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"spanledger/internal/tlsconfig"
)

// DefaultName is the database of a DSN that names none.
const DefaultName = "spanledger"

const (
	dialTimeout     = 5 * time.Second
	maxOpenConns    = 24
	maxIdleConns    = 8
	sendBufferBytes = 256 << 10
)

// Config names a team's own ClickHouse.
type Config struct {
	DSN     string           `yaml:"dsn" help:"ClickHouse 25.8 or later, as clickhouse://user:password@host:9000/database. Add ?secure=true for TLS. Without it, spanledger up starts the embedded engine."`
	Cluster string           `yaml:"cluster" help:"Name of the cluster in ClickHouse's remote_servers. Tables are then replicated within each shard, and sharded by trace id."`
	TLS     tlsconfig.Config `yaml:"tls" help:"TLS to ClickHouse, with a private authority or a client certificate."`
}

// Validate refuses a cluster that cannot be found, or whose name could not stand in a statement.
func (c Config) Validate() error {
	switch {
	case c.Cluster != "" && c.DSN == "":
		return errors.New("clickhouse.cluster needs clickhouse.dsn: the embedded engine is one node")
	case strings.ContainsAny(c.Cluster, `'\/{}`):
		return fmt.Errorf("clickhouse.cluster is %q, and must be a plain name from system.clusters, not a macro", c.Cluster)
	case c.TLS.Enabled && c.DSN == "":
		return errors.New("clickhouse.tls needs clickhouse.dsn: the embedded engine is reached on loopback alone")
	}
	return c.TLS.Validate()
}

// Options reads the DSN and the files of the TLS settings, which take the place of the DSN's own.
func (c Config) Options() (*clickhouse.Options, error) {
	options, err := Options(c.DSN)
	if err != nil || !c.TLS.Enabled {
		return options, err
	}
	if options.TLS, err = c.TLS.Build(); err != nil {
		return nil, fmt.Errorf("clickhouse: %w", err)
	}
	return options, nil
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
	// Or every pooled connection would come to keep a buffer the size of a batch.
	options.FreeBufOnConnRelease = true
	// A block is sent column by column, so that this buffer need not grow to hold all of it.
	options.MaxCompressionBuffer = cmp.Or(options.MaxCompressionBuffer, sendBufferBytes)
	// An acknowledged insert must be on disk, and be seen by the next read.
	options.Settings["async_insert"] = 0
	return options, nil
}

// Open connects to the DSN's database on a single node, and creates it if it is missing.
func Open(ctx context.Context, dsn string) (driver.Conn, error) {
	return Connect(ctx, Config{DSN: dsn})
}

// OpenNode is Open for options that have been read.
func OpenNode(ctx context.Context, options *clickhouse.Options) (conn driver.Conn, err error) {
	if err = createIfMissing(ctx, *options); err == nil {
		conn, err = connect(ctx, options)
	}
	if err != nil {
		return nil, cannotUse(options, err)
	}
	return conn, nil
}

func cannotUse(options *clickhouse.Options, err error) error {
	return fmt.Errorf("cannot use ClickHouse at %s: %w", strings.Join(options.Addr, ", "), err)
}

// HasCode reports whether err is the ClickHouse exception with that code.
func HasCode(err error, code int32) bool {
	exception, ok := errors.AsType[*clickhouse.Exception](err)
	return ok && exception.Code == code
}

// Unavailable reports whether err means that a server or a shard cannot be reached for now.
func Unavailable(err error) bool {
	if exception, ok := errors.AsType[*clickhouse.Exception](err); ok {
		return slices.Contains([]proto.Error{
			proto.ErrAllConnectionTriesFailed, proto.ErrNetworkError, proto.ErrSocketTimeout, proto.ErrAttemptToReadAfterEOF,
			proto.ErrTableIsReadOnly, proto.ErrKeeperException, codeReplicaBehind,
		}, proto.Error(exception.Code))
	}
	_, unreachable := errors.AsType[net.Error](err)
	return unreachable || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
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

// createIfMissing logs in without naming the database, which may not be there yet. It asks
// before it creates, so that a user who may not create databases can use one that was made for them.
func createIfMissing(ctx context.Context, options clickhouse.Options) error {
	named := clickhouse.Context(ctx, clickhouse.WithParameters(clickhouse.Parameters{"name": options.Auth.Database}))
	options.Auth.Database = ""
	conn, err := connect(ctx, &options)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	var exists uint8
	if err := conn.QueryRow(named, "EXISTS DATABASE {name:Identifier}").Scan(&exists); err != nil || exists == 1 {
		return err
	}
	return conn.Exec(named, "CREATE DATABASE IF NOT EXISTS {name:Identifier}")
}
