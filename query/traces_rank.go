package query

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"spanledger/schema"
)

// spareCandidates is room for the replaced rows among a page's candidates.
const spareCandidates = 30

// rowSet is some rows of `traces AS t`. The zero value is the current ones.
type rowSet struct {
	// replaced takes in the replaced rows. Without FINAL, indexes and PREWHERE can skip most of a long range.
	replaced bool
	// among, if set, narrows the rows to some keys.
	among []traceKey
}

// findTraces ranks the stored rows of a long slice, and keeps those that are current. Only if too many of them
// had been replaced does it rank the current rows of the whole slice.
func (r *Reader) findTraces(ctx context.Context, s traceSearch, slice Scope, limit int) ([]traceKey, error) {
	if !slice.long() {
		return r.rankTraces(ctx, s, slice, rowSet{}, limit)
	}
	candidates, err := r.rankTraces(ctx, s, slice, rowSet{replaced: true}, limit+spareCandidates)
	if err != nil || len(candidates) == 0 {
		return nil, err
	}
	found, err := r.rankTraces(ctx, s, slice, rowSet{among: candidates}, limit)
	sawAll := len(candidates) < limit+spareCandidates
	if err != nil || sawAll || len(found) == limit && s.compare(found[limit-1], candidates[len(candidates)-1]) <= 0 {
		return found, err
	}
	return r.rankTraces(ctx, s, slice, rowSet{}, limit)
}

// rankTraces lists the first of the rows that meet the search, and started within the slice.
func (r *Reader) rankTraces(ctx context.Context, s traceSearch, slice Scope, rows rowSet, limit int) ([]traceKey, error) {
	var args params
	filter, err := r.searchFilter(s, slice, &args)
	if err != nil {
		return nil, err
	}
	w := slice.window(&args)
	conditions := []string{w.traces(schema.GrainTrace), w.holds(schema.GrainTrace.MicrosSQL()), evalsSQL(s.IncludeEvals), filter}
	direction, beyond := "ASC", ">"
	if s.descending {
		direction, beyond = "DESC", "<"
	}
	if s.after != nil {
		conditions = append(conditions, fmt.Sprintf("(%s, t.trace_id) %s (%s, %s)",
			s.rankSQL, beyond, args.bind("Int64", s.after.Rank), args.traceID(s.after.TraceID)))
	}
	from := schema.GrainTrace.FromSQL()
	switch {
	case rows.replaced:
		from, w.long, conditions = "FROM traces AS t", false, append(conditions, "NOT t.deleted")
	case rows.among != nil:
		from, w.long = fromRows(s.Project, rows.among, &args), false
	}
	matches := w.scan(fmt.Sprintf("SELECT %s AS rank, t.slot AS slot, t.trace_id AS id %s WHERE %s", s.rankSQL, from, allOf(conditions)))
	first := fmt.Sprintf("\nORDER BY rank %s, id %[1]s LIMIT %d", direction, limit)
	if rows.replaced {
		// ClickHouse skips by an index only where the order is in the statement that reads the table.
		matches += first
	}
	return selectAll(ctx, r, func(k *traceKey) selection {
		return selection{intField("rank", &k.rank), intField("slot", &k.slot), {"lower(hex(id))", &k.hexID}}
	}, "FROM ("+matches+")"+first, &args)
}

// compare puts keys in the order of the search.
func (s traceSearch) compare(a, b traceKey) int {
	if s.descending {
		a, b = b, a
	}
	return cmp.Or(cmp.Compare(a.rank, b.rank), strings.Compare(a.hexID, b.hexID))
}
