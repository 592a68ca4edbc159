package query

import (
	"context"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// selected pairs a column's SQL with the variable that takes it, so that the two cannot get out of step.
type selected struct {
	sql  string
	into any
}

type selection []selected

func intField(sql string, into *int64) selected { return selected{"toInt64(" + sql + ")", into} }

func textField(sql string, into *OptionalText) selected { return selected{sql, (*string)(into)} }

func (s selection) sql() string {
	list := make([]string, len(s))
	for i, field := range s {
		list[i] = field.sql
	}
	return "SELECT " + strings.Join(list, ", ") + "\n"
}

func (s selection) scan(rows driver.Rows) error {
	into := make([]any, len(s))
	for i, field := range s {
		into[i] = field.into
	}
	return rows.Scan(into...)
}

// selectAll reads one Row for each row of a statement, which is given from its FROM clause on.
func selectAll[Row any](ctx context.Context, r *Reader, fields func(*Row) selection, from string, args *params) ([]Row, error) {
	all := []Row{}
	err := r.each(ctx, fields(new(Row)).sql()+from, args, func(rows driver.Rows) error {
		all = append(all, *new(Row))
		return fields(&all[len(all)-1]).scan(rows)
	})
	return all, err
}

// firstOf keeps the first rows, and says whether there were more.
func firstOf[Row any](rows []Row, limit int) (kept []Row, cut bool) {
	return rows[:min(len(rows), limit)], len(rows) > limit
}
