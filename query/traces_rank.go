package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"spanledger/schema"
)

const notTombstone = "NOT t.deleted"

// storedRow is one version of a trace's summary in one slot.
type storedRow struct {
	traceKey
	summary Summary
	version uint64
	updated int64
	// matches says that it meets the search, as no tombstone does.
	matches bool
}

// findTraces ranks the stored rows of a long slice, replaced ones too, since without FINAL indexes and PREWHERE can skip
// most of them. Only if too many of the first had been replaced does it rank the current rows of the whole slice.
func (r *Reader) findTraces(ctx context.Context, s traceSearch, slice Scope, limit int) ([]storedRow, error) {
	if !slice.long() {
		return r.rankCurrent(ctx, s, slice, limit)
	}
	for _, spare := range []int{8, 128} {
		if found, complete, err := r.rankStored(ctx, s, slice, limit, spare); err != nil || complete {
			return found, err
		}
	}
	return r.rankCurrent(ctx, s, slice, limit)
}

// rankCurrent lists the first of the traces that meet the search, and started within the slice.
func (r *Reader) rankCurrent(ctx context.Context, s traceSearch, slice Scope, limit int) ([]storedRow, error) {
	var args params
	matches, err := r.matching(s, slice, &args)
	if err != nil {
		return nil, err
	}
	ranked := window{long: slice.long()}.scan(s.ranksSQL() + schema.GrainTrace.FromSQL() + " WHERE " + matches)
	stored, err := r.readRanked(ctx, s, "SELECT * FROM ("+ranked+")"+s.firstSQL(limit), notTombstone, &args)
	found, _ := firstOf(currentOf(stored), limit)
	return found, err
}

// rankStored takes some spare rows for candidates. Its answer is complete unless a trace beyond them may belong in it.
func (r *Reader) rankStored(ctx context.Context, s traceSearch, slice Scope, limit, spare int) (found []storedRow, complete bool, err error) {
	var args params
	matches, err := r.matching(s, slice, &args)
	if err != nil {
		return nil, false, err
	}
	matches += " AND " + notTombstone
	// ClickHouse skips by an index only where the order is in the statement that reads the table.
	stored, err := r.readRanked(ctx, s, s.ranksSQL()+"FROM traces AS t WHERE "+matches+s.firstSQL(limit+spare), matches, &args)
	candidates := keep(stored, func(row storedRow) bool { return row.matches })
	found, _ = firstOf(currentOf(stored), limit)
	sawAll := len(candidates) < limit+spare
	return found, sawAll || len(found) == limit && s.compare(found[limit-1], candidates[limit+spare-1]) <= 0, err
}

// matching is a condition for the rows of `traces AS t` that meet the search, and started within the slice.
func (r *Reader) matching(s traceSearch, slice Scope, args *params) (string, error) {
	filter, err := r.searchFilter(s, slice, args)
	w := slice.window(args)
	conditions := []string{w.traces(schema.GrainTrace), w.holds(schema.GrainTrace.MicrosSQL()), evalsSQL(s.IncludeEvals), filter}
	if s.after != nil {
		beyond := map[bool]string{false: ">", true: "<"}[s.descending]
		conditions = append(conditions, fmt.Sprintf("(%s, t.trace_id) %s (%s, %s)",
			s.rankSQL, beyond, args.bind("Int64", s.after.Rank), args.traceID(s.after.TraceID)))
	}
	if len(s.found) > 0 {
		ids := make([]string, len(s.found))
		for i, row := range s.found {
			ids[i] = row.hexID
		}
		conditions = append(conditions, "t.trace_id NOT IN "+args.traceIDs(ids))
	}
	return allOf(conditions), err
}

func (s traceSearch) ranksSQL() string {
	return "SELECT " + s.rankSQL + " AS rank, t.hour AS hour, t.slot AS slot, t.trace_id AS id "
}

func (s traceSearch) firstSQL(limit int) string {
	return fmt.Sprintf("\nORDER BY rank %s, id %[1]s LIMIT %d", map[bool]string{false: "ASC", true: "DESC"}[s.descending], limit)
}

// readRanked reads every stored version of the ranked rows, in the order of the search. Ranking and reading are one
// statement, so that a trace cannot move to another slot between them.
func (r *Reader) readRanked(ctx context.Context, s traceSearch, ranked, matches string, args *params) (stored []storedRow, err error) {
	var row storedRow
	others := selection{
		intField(s.rankSQL, &row.rank), intField("t.slot", &row.slot), {"t.row_version", &row.version}, intField(micros("t.updated_at"), &row.updated),
		{"toBool(" + matches + ")", &row.matches},
	}
	sql := append(new(summaryRow).fields(), others...).sql() + "FROM traces AS t " + amongKeys(args.text(s.Project), "SELECT hour, slot, id FROM ("+ranked+")")
	err = r.each(ctx, sql, args, func(rows driver.Rows) error {
		var summary summaryRow
		err := summary.scan(rows, others...)
		row.hexID, row.summary = summary.TraceID.String(), summary.Summary
		stored = append(stored, row)
		return err
	})
	slices.SortFunc(stored, s.compare)
	return stored, err
}

// currentOf keeps the rows that FINAL would, if they meet the search.
func currentOf(stored []storedRow) []storedRow {
	place := func(row storedRow) traceKey { return traceKey{slot: row.slot, hexID: row.hexID} }
	latest := map[traceKey]int{}
	for i, row := range stored {
		j, seen := latest[place(row)]
		if !seen || cmp.Or(cmp.Compare(row.version, stored[j].version), cmp.Compare(row.updated, stored[j].updated)) > 0 {
			latest[place(row)] = i
		}
	}
	var current []storedRow
	for i, row := range stored {
		if latest[place(row)] == i && row.matches {
			current = append(current, row)
		}
	}
	return current
}

// compare puts rows in the order of the search.
func (s traceSearch) compare(a, b storedRow) int {
	if s.descending {
		a, b = b, a
	}
	return cmp.Or(cmp.Compare(a.rank, b.rank), strings.Compare(a.hexID, b.hexID))
}
