// Package store is everything that writes to ClickHouse. Every write can be repeated without changing a number.
package store

import (
	"context"
	"fmt"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// Store writes to one database. It is safe for concurrent use.
type Store struct {
	conn            driver.Conn
	fragments, held filteredTable
}

// New wraps a connection to a migrated database.
func New(conn driver.Conn) *Store {
	return &Store{
		conn:      conn,
		fragments: filteredTable{name: "fragments", minRows: minPartRows},
		held:      filteredTable{name: "held_spans", minRows: minPartRows},
	}
}

// Rows is a block of rows for one table, which keeps its memory from batch to batch.
type Rows interface {
	Len() int
	rows() *block
}

// Insert writes the rows as one block. They are on disk when it returns.
func (s *Store) Insert(ctx context.Context, rows Rows) error {
	b := rows.rows()
	if b.Len() == 0 {
		return nil
	}
	ctx = clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{
		// schema.PartitionDay bounds the partitions, where a refusal would stall ingestion for ever.
		"max_partitions_per_insert_block": 0,
		// The block is already as large as it should be, and replacement can wait for a merge.
		"min_insert_block_size_rows": 0, "min_insert_block_size_bytes": 0, "optimize_on_insert": 0,
	}))
	statement := "INSERT INTO " + b.table + " " + b.input.Columns() + " VALUES"
	if err := s.conn.(driver.InputInserter).InsertInput(ctx, statement, b.input); err != nil {
		return fmt.Errorf("insert into %s: %w", b.table, err)
	}
	return nil
}

// insertValues writes a few rows, with a value for every column. The values travel as data, so no query log has them.
func (s *Store) insertValues(ctx context.Context, table string, rows ...[]any) error {
	batch, err := s.conn.PrepareBatch(ctx, "INSERT INTO "+table)
	if err != nil {
		return err
	}
	defer func() { _ = batch.Close() }()
	for _, row := range rows {
		if err := batch.Append(row...); err != nil {
			return err
		}
	}
	return batch.Send()
}

// scan runs a query, and calls each after reading every row into the destinations.
func (s *Store) scan(ctx context.Context, query string, args, into []any, each func() error) error {
	rows, err := s.conn.Query(ctx, query, args...)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return err
		}
		if err := each(); err != nil {
			return err
		}
	}
	return rows.Err()
}
