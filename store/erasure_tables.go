package store

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"spanledger/internal/database"
	"spanledger/schema"
)

// Erasure asks ClickHouse which tables there are, so a table that is added later cannot be overlooked.

// table is a table that holds rows.
type table struct {
	name           string
	columns, types []string
}

func (s *Store) tables(ctx context.Context) (all []table, err error) {
	const query = `SELECT t.name, groupArray(c.name), groupArray(c.type)
		FROM system.tables AS t JOIN system.columns AS c ON c.database = t.database AND c.table = t.name
		WHERE t.database = currentDatabase() AND c.database = currentDatabase()
			AND (endsWith(t.engine, 'MergeTree') OR t.engine = 'Distributed') AND NOT endsWith(t.name, ?)
		GROUP BY t.name ORDER BY t.name`
	var t table
	err = s.scan(ctx, query, []any{database.LocalSuffix}, []any{&t.name, &t.columns, &t.types}, func() error {
		if t.has("project") {
			all = append(all, t)
		}
		t = table{}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("list the tables: %w", err)
	}
	return all, nil
}

func (t table) has(column string) bool { return slices.Contains(t.columns, column) }

// byTrace reports whether the table's rows belong to traces.
func (t table) byTrace() bool {
	i := slices.Index(t.columns, "trace_id")
	return i >= 0 && t.types[i] == "FixedString(16)"
}

// doomed is the condition on an erased trace's rows that must go: all but the anonymous ones.
func (t table) doomed(project string) string {
	switch t.name {
	case "erased_traces":
		return "0"
	case "fragments":
		return fmt.Sprintf("%s AND hash != %d", ofProject(project), ErasedFragment)
	case "traces":
		return fmt.Sprintf("%s AND row_version < %d", ofProject(project), Revision{Facts: ErasedFacts}.version())
	default:
		return ofProject(project)
	}
}

// Purge deletes the traces' rows from every table, except their anonymous facts and summaries.
func (s *Store) Purge(ctx context.Context, project string, ids []schema.TraceID) error {
	return s.eachTable(ctx, ids, func(known context.Context, t table) error {
		switch {
		case !t.byTrace():
			return nil
		case slices.Contains(detailTables(), t.name):
			return s.deleteByDay(ctx, known, t.name, project, "")
		}
		found, err := s.readIDs(known, "SELECT DISTINCT trace_id FROM "+t.name+" WHERE "+t.doomed(project)+" AND notEmpty(trace_id) AND "+amongKnown)
		if err != nil {
			return err
		}
		return s.mutate(ctx, t.name, deleteTraces("", t.doomed(project), found)...)
	})
}

func (s *Store) eachTable(ctx context.Context, ids []schema.TraceID, visit func(known context.Context, t table) error) error {
	known, err := withKnown(ctx, ids)
	if err != nil {
		return err
	}
	tables, err := s.tables(ctx)
	if err != nil {
		return err
	}
	for _, t := range tables {
		if err := visit(known, t); err != nil {
			return fmt.Errorf("table %s: %w", t.name, err)
		}
	}
	return nil
}

// Residue is rows that a search found in one table.
type Residue struct {
	Table string
	Rows  uint64
	// Traces is a few of the traces that the rows belong to, in hex.
	Traces []string
}

// Leftovers counts, for every table, the rows of the traces that are not anonymous, and any other rows that have the
// value in the column. The column may be empty.
func (s *Store) Leftovers(ctx context.Context, project string, ids []schema.TraceID, column, value string) ([]Residue, error) {
	return s.search(ctx, project, ids, func(t table) (tests []string) {
		own := "notEmpty(trace_id) AND " + amongKnown
		if t.byTrace() {
			tests = append(tests, t.doomed(project)+" AND "+own)
		}
		if t.name == "traces" {
			tests = append(tests, own+" AND (user_id != '' OR session_id != '' OR notEmpty(attrs) OR mixed_context OR position(details, '\"explanation\":') > 0)")
		}
		if t.has(column) {
			tests = append(tests, column+" = "+literal(value))
		}
		return tests
	})
}

// Mentions counts, for every table, the rows that have the text as a whole word in any column of text.
func (s *Store) Mentions(ctx context.Context, project, text string) ([]Residue, error) {
	word := literal(`(^|[^0-9A-Za-z])` + regexp.QuoteMeta(text) + `($|[^0-9A-Za-z])`)
	return s.search(ctx, project, nil, func(t table) (tests []string) {
		for i, column := range t.columns {
			name, typ := "`"+column+"`", strings.ReplaceAll(t.types[i], "FixedString", "")
			switch {
			case column == "project" || !strings.Contains(typ, "String"):
				continue
			case strings.Contains(typ, "Array") || strings.Contains(typ, "Map") || strings.Contains(typ, "Tuple"):
				name = "toString(" + name + ")"
			}
			tests = append(tests, fmt.Sprintf("position(%[1]s, %[2]s) > 0 AND match(%[1]s, %[3]s)", name, literal(text), word))
		}
		return tests
	})
}

// search counts the rows of each table that pass any of its tests.
func (s *Store) search(ctx context.Context, project string, ids []schema.TraceID, testsOf func(table) []string) (all []Residue, err error) {
	err = s.eachTable(ctx, ids, func(known context.Context, t table) error {
		found, sample := Residue{Table: t.name}, "emptyArrayString()"
		if t.byTrace() {
			sample = "groupUniqArray(5)(lower(hex(trace_id)))"
		}
		if tests := testsOf(t); len(tests) > 0 {
			query := fmt.Sprintf("SELECT count(), %s FROM %s WHERE %s AND ((%s))", sample, t.name, ofProject(project), strings.Join(tests, ") OR ("))
			if err := s.conn.QueryRow(known, query).Scan(&found.Rows, &found.Traces); err != nil {
				return err
			}
		}
		all = append(all, found)
		return nil
	})
	return all, err
}
