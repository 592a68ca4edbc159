package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"spanledger/schema"
)

// spareCandidates is room for the replaced rows among a page's candidates.
const spareCandidates = 30

// findTraces ranks the stored rows of a long slice, replaced ones too, since without FINAL indexes and PREWHERE can skip
// most of them. It then reads the first candidates' current rows, and if that leaves a doubt the spare ones'.
// Only if too many had been replaced does it rank the current rows of the whole slice.
func (r *Reader) findTraces(ctx context.Context, s traceSearch, slice Scope, limit int) ([]traceKey, error) {
	if !slice.long() {
		return r.rankCurrent(ctx, s, slice, limit)
	}
	candidates, err := r.rankStored(ctx, s, slice, limit+spareCandidates)
	if err != nil || len(candidates) == 0 {
		return nil, err
	}
	for _, count := range slices.Compact([]int{rowsOfFirst(limit, candidates), len(candidates)}) {
		found, err := r.readCurrent(ctx, s, slice, candidates[:count], limit)
		sawAll := count == len(candidates) && count < limit+spareCandidates
		if err != nil || sawAll || len(found) == limit && s.compare(found[limit-1], candidates[count-1]) <= 0 {
			return found, err
		}
	}
	return r.rankCurrent(ctx, s, slice, limit)
}

// rowsOfFirst is how many of the rows it takes to have that many traces.
func rowsOfFirst(traces int, rows []traceKey) int {
	seen := map[string]bool{}
	for i, row := range rows {
		if seen[row.hexID] = true; len(seen) == traces {
			return i + 1
		}
	}
	return len(rows)
}

// matching is the WHERE clause for the rows of `traces AS t` that meet the search, and started within the slice.
func (r *Reader) matching(s traceSearch, slice Scope, args *params) (string, error) {
	filter, err := r.searchFilter(s, slice, args)
	w := slice.window(args)
	conditions := []string{w.traces(schema.GrainTrace), w.holds(schema.GrainTrace.MicrosSQL()), evalsSQL(s.IncludeEvals), filter}
	if s.after != nil {
		beyond := map[bool]string{false: ">", true: "<"}[s.descending]
		conditions = append(conditions, fmt.Sprintf("(%s, t.trace_id) %s (%s, %s)",
			s.rankSQL, beyond, args.bind("Int64", s.after.Rank), args.traceID(s.after.TraceID)))
	}
	return "\nWHERE " + allOf(conditions), err
}

func (r *Reader) rankCurrent(ctx context.Context, s traceSearch, slice Scope, limit int) ([]traceKey, error) {
	return r.rank(ctx, s, slice, limit, func(selection, where string) string {
		return window{long: slice.long()}.scan(selection + schema.GrainTrace.FromSQL() + where)
	})
}

func (r *Reader) rankStored(ctx context.Context, s traceSearch, slice Scope, limit int) ([]traceKey, error) {
	return r.rank(ctx, s, slice, limit, func(selection, where string) string {
		// ClickHouse skips by an index only where the order is in the statement that reads the table.
		return selection + "FROM traces AS t" + where + " AND NOT t.deleted" + s.firstSQL(limit)
	})
}

// rank lists the first of the rows that a statement yields, which is made from the given clauses.
func (r *Reader) rank(ctx context.Context, s traceSearch, slice Scope, limit int, statement func(selection, where string) string) ([]traceKey, error) {
	var args params
	where, err := r.matching(s, slice, &args)
	if err != nil {
		return nil, err
	}
	rows := statement("SELECT "+s.rankSQL+" AS rank, t.slot AS slot, t.trace_id AS id ", where)
	return selectAll(ctx, r, func(k *traceKey) selection {
		return selection{intField("rank", &k.rank), intField("slot", &k.slot), {"lower(hex(id))", &k.hexID}}
	}, "FROM ("+rows+")"+s.firstSQL(limit), &args)
}

func (s traceSearch) firstSQL(limit int) string {
	return fmt.Sprintf("\nORDER BY rank %s, id %[1]s LIMIT %d", map[bool]string{false: "ASC", true: "DESC"}[s.descending], limit)
}

// readCurrent lists the first of the candidates whose current rows meet the search, with their summaries.
func (r *Reader) readCurrent(ctx context.Context, s traceSearch, slice Scope, candidates []traceKey, limit int) ([]traceKey, error) {
	var args params
	where, err := r.matching(s, slice, &args)
	if err != nil {
		return nil, err
	}
	found, err := r.readKeyed(ctx, s.rankSQL, fromRows(s.Project, candidates, &args)+where, &args)
	slices.SortFunc(found, s.compare)
	found, _ = firstOf(found, limit)
	return found, err
}

// compare puts keys in the order of the search.
func (s traceSearch) compare(a, b traceKey) int {
	if s.descending {
		a, b = b, a
	}
	return cmp.Or(cmp.Compare(a.rank, b.rank), strings.Compare(a.hexID, b.hexID))
}
