package store

import (
	"context"
	"fmt"
	"time"

	"spanledger/schema"
)

// TraceSelection is the traces that overlap a half-open range, and were priced before a revision.
type TraceSelection struct {
	// Project is empty for every project.
	Project      string
	From, To     time.Time
	PricedBefore uint32
	// UpdatedSince, if set, leaves out summaries that were written before it.
	UpdatedSince time.Time
}

const selectedTraces = ` FROM traces FINAL
	WHERE project = ? AND hour = toDateTime(?, 'UTC') AND ` + inSelection

const inSelection = `start < fromUnixTimestamp64Micro(?) AND last_end >= fromUnixTimestamp64Micro(?)
	AND price_revision < ? AND updated_at >= fromUnixTimestamp64Milli(?)`

func (s TraceSelection) args() []any {
	return []any{s.To.UnixMicro(), s.From.UnixMicro(), s.PricedBefore, max(s.UpdatedSince.UnixMilli(), 0)}
}

// TraceHour is how many selected traces start in one hour of one project.
type TraceHour struct {
	Project string
	Hour    Hour
	Traces  uint64
}

// TraceHours lists the hours in which selected traces start.
func (s *Store) TraceHours(ctx context.Context, selection TraceSelection) ([]TraceHour, error) {
	const query = `SELECT project, toUInt32(hour), count() FROM traces FINAL
		WHERE (? = '' OR project = ?) AND ` + inSelection + ` GROUP BY project, hour ORDER BY project, hour`
	var hours []TraceHour
	var row TraceHour
	err := s.scan(ctx, query, append([]any{selection.Project, selection.Project}, selection.args()...),
		[]any{&row.Project, (*uint32)(&row.Hour), &row.Traces}, func() error {
			hours = append(hours, row)
			return nil
		})
	if err != nil {
		return nil, fmt.Errorf("list the hours to reprice: %w", err)
	}
	return hours, nil
}

// PricedTrace is what a stored summary says about the cost of its calls.
type PricedTrace struct {
	Slot   Slot
	ID     schema.TraceID
	Labels []string
	Flags  []uint8
	Costs  []uint64
	Prices []string
}

// PricedTraces reads a page of one hour's selected traces, from after the last of the page before.
func (s *Store) PricedTraces(ctx context.Context, selection TraceSelection, hour TraceHour, after PricedTrace, limit int) ([]PricedTrace, error) {
	const query = `SELECT toUInt32(slot), trace_id, calls.labels, calls.flags, calls.cost_nanos, calls.price` + selectedTraces +
		` AND (slot > toDateTime(?) OR slot = toDateTime(?) AND trace_id > toFixedString(unhex(?), 16)) ORDER BY slot, trace_id LIMIT ?`
	var page []PricedTrace
	var row PricedTrace
	var id string
	args := append(append([]any{hour.Project, uint32(hour.Hour)}, selection.args()...), uint32(after.Slot), uint32(after.Slot), after.ID.String(), limit)
	err := s.scan(ctx, query, args, []any{(*uint32)(&row.Slot), &id, &row.Labels, &row.Flags, &row.Costs, &row.Prices}, func() error {
		row.ID = schema.TraceID([]byte(id))
		page, row = append(page, row), PricedTrace{}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("read the traces to reprice: %w", err)
	}
	return page, nil
}

// SamePrices reports whether writing the summary would leave the cost and the price of every call as they are.
func (r *TraceRows) SamePrices(stored *PricedTrace, trace *schema.Trace) bool {
	if len(stored.Costs) != len(trace.Calls) {
		return false
	}
	for i := range trace.Calls {
		if call := &trace.Calls[i]; stored.Costs[i] != uint64(call.Cost) || stored.Prices[i] != r.calls.encodePrice(call.Price) {
			return false
		}
	}
	return true
}

// Restatement is what repricing changed for one model of one project.
type Restatement struct {
	Project, Provider, Model      string
	Calls                         uint64
	Before, After                 schema.Money
	UnpricedBefore, UnpricedAfter uint64
}

// RestatementRun is one run of reprice.
type RestatementRun struct {
	StartedAt     time.Time
	From, To      time.Time
	PriceRevision uint32
	Finished      bool
	Changes       []Restatement
}

// WriteRestatements records a run, in place of what was recorded of it so far.
func (s *Store) WriteRestatements(ctx context.Context, run RestatementRun) error {
	rows := make([][]any, len(run.Changes))
	for i, c := range run.Changes {
		rows[i] = []any{
			c.Project, run.StartedAt, c.Provider, c.Model, time.Now(), run.From, run.To, run.PriceRevision, run.Finished,
			c.Calls, uint64(c.Before), uint64(c.After), c.UnpricedBefore, c.UnpricedAfter,
		}
	}
	if err := s.insertValues(ctx, "restatements", rows...); err != nil {
		return fmt.Errorf("record the restatement: %w", err)
	}
	return nil
}
