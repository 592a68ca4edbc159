package store

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/ClickHouse/ch-go/proto"

	"spanledger/schema"
)

// Revision says what a summary was made from, so that a stale writer loses.
type Revision struct {
	// Facts is the number of distinct facts, and Prices the price revision.
	Facts  int
	Prices uint32
	// StartSlots is every slot in which a copy of one of the spans starts, and so where an earlier summary can have
	// been. Repeats do no harm.
	StartSlots []Slot
	// ChangedAt is kept from the last summary, in Unix milliseconds, where only posted scores are new. Zero is now.
	ChangedAt int64
}

func (r Revision) version() uint64 { return uint64(r.Facts)<<32 | uint64(r.Prices) }

// TraceRows is a block for the traces table, with the hours that it touches.
type TraceRows struct {
	block
	touched map[projectHour]struct{}
	scratch []string
	packed  []byte
	kept    []int64

	project                      dictionary
	hour, slot, priceRevision    proto.ColUInt32
	traceID                      proto.ColFixedStr16
	rowVersion                   proto.ColUInt64
	deleted                      proto.ColUInt8
	updatedAt, changedAt         proto.ColInt64
	start, lastEnd               proto.ColInt64
	name, service, environment   dictionary
	version, agent, workflow     dictionary
	provider, model, errorType   dictionary
	userID, sessionID, evalRunID text
	attrs                        labelMap
	running, error, failed       proto.ColBool
	truncated, mixedContext      proto.ColBool
	spans                        proto.ColUInt32
	totals                       totalsColumns
	findingOffsets, scoreOffsets proto.ColUInt64
	findings, scores             text
	details                      text
	calls                        callColumns
}

// NewTraceRows makes an empty block.
func NewTraceRows() *TraceRows {
	r := &TraceRows{block: block{table: "traces"}, touched: map[projectHour]struct{}{}}
	r.add("project", &r.project)
	r.add("hour", seconds(&r.hour))
	r.add("slot", seconds(&r.slot))
	r.add("trace_id", &r.traceID)
	r.add("row_version", &r.rowVersion)
	r.add("deleted", &r.deleted)
	r.add("updated_at", millis(&r.updatedAt))
	r.add("changed_at", millis(&r.changedAt))
	r.add("price_revision", &r.priceRevision)
	r.add("start", micros(&r.start))
	r.add("last_end", micros(&r.lastEnd))
	r.add("name", &r.name)
	r.add("service", &r.service)
	r.add("environment", &r.environment)
	r.add("version", &r.version)
	r.add("agent", &r.agent)
	r.add("workflow", &r.workflow)
	r.add("provider", &r.provider)
	r.add("model", &r.model)
	r.add("error_type", &r.errorType)
	r.add("user_id", &r.userID)
	r.add("session_id", &r.sessionID)
	r.add("eval_run_id", &r.evalRunID)
	r.add("attrs", &r.attrs)
	r.add("running", &r.running)
	r.add("error", &r.error)
	r.add("failed", &r.failed)
	r.add("truncated", &r.truncated)
	r.add("mixed_context", &r.mixedContext)
	r.add("spans", &r.spans)
	r.totals.addTo(&r.block)
	r.add("findings", array{&r.findingOffsets, &r.findings})
	r.add("packed_scores", array{&r.scoreOffsets, &r.scores})
	r.add("details", &r.details)
	r.calls.addTo(&r.block)
	return r
}

// Reset empties the block.
func (r *TraceRows) Reset() {
	r.block.Reset()
	clear(r.touched)
	r.kept = r.kept[:0]
}

// Append adds a summary. A trace's start moves when an earlier span arrives, so the same block gets a tombstone for
// every other slot that it can have had: no reader sees the trace twice, or not at all.
func (r *TraceRows) Append(project string, trace *schema.Trace, revision Revision) {
	slot := SlotOf(trace.Start)
	r.appendRow(project, slot, trace, revision, 0)
	for i, other := range revision.StartSlots {
		if other != slot && !slices.Contains(revision.StartSlots[:i], other) {
			r.appendRow(project, other, &schema.Trace{ID: trace.ID, Start: trace.Start, End: trace.End}, revision, 1)
		}
	}
}

func (r *TraceRows) appendRow(project string, slot Slot, trace *schema.Trace, revision Revision, deleted uint8) {
	r.touched[projectHour{project, slot.Hour()}] = struct{}{}
	r.project.Append(project)
	r.hour.Append(uint32(slot.Hour()))
	r.slot.Append(uint32(slot))
	r.traceID.Append(trace.ID)
	r.rowVersion.Append(revision.version())
	r.deleted.Append(deleted)
	r.updatedAt.Append(0)
	r.changedAt.Append(0)
	r.kept = append(r.kept, revision.ChangedAt)
	r.priceRevision.Append(revision.Prices)
	r.start.Append(microsOf(trace.Start))
	r.lastEnd.Append(microsOf(trace.End))
	r.name.Append(trace.Name)
	r.appendContext(&trace.Context)
	r.provider.Append(trace.Provider)
	r.model.Append(trace.Model)
	r.errorType.Append(trace.ErrorType)
	r.evalRunID.Append(trace.EvalRunID)
	r.running.Append(trace.Running)
	r.error.Append(trace.Error)
	r.failed.Append(trace.Failed)
	r.truncated.Append(trace.Truncated)
	r.spans.Append(trace.Spans)
	r.totals.append(trace.Totals())
	r.appendDetails(&trace.Details)
	r.mixedContext.Append(r.calls.append(trace))
}

func (r *TraceRows) appendContext(c *schema.Context) {
	r.service.Append(c.Service)
	r.environment.Append(c.Environment)
	r.version.Append(c.Version)
	r.agent.Append(c.Agent)
	r.workflow.Append(c.Workflow)
	r.userID.Append(c.UserID)
	r.sessionID.Append(c.SessionID)
	for _, attr := range c.Attrs {
		r.attrs.keys.Append(attr.Key)
		r.attrs.values.Append(attr.Value)
	}
	r.attrs.offsets.Append(uint64(r.attrs.keys.Rows()))
}

func (r *TraceRows) appendDetails(details *schema.Details) {
	types := r.scratch[:0]
	for i := range details.Findings {
		types = append(types, details.Findings[i].Type)
	}
	slices.Sort(types)
	for _, finding := range slices.Compact(types) {
		r.findings.Append(finding)
	}
	r.scratch = types
	r.findingOffsets.Append(uint64(r.findings.Rows()))
	for i := range details.Scores {
		r.packed = details.Scores[i].AppendPacked(r.packed[:0])
		r.scores.AppendBytes(r.packed)
	}
	r.scoreOffsets.Append(uint64(r.scores.Rows()))

	if len(details.Findings)+len(details.Uncounted)+len(details.Scores)+len(details.Failures) == 0 {
		r.details.Append("")
		return
	}
	r.details.AppendBytes(mustJSON(details))
}

// WriteTraces writes summaries, between two sets of marks on their hours. The first keeps readers off a rollup that
// still has a trace in its old hour, even if this process dies. The second voids any rebuild that ran in between.
func (s *Store) WriteTraces(ctx context.Context, rows *TraceRows) error {
	if rows.Len() == 0 {
		return nil
	}
	if err := s.markHours(ctx, rows.touched); err != nil {
		return err
	}
	now := time.Now().UnixMilli()
	for i, kept := range rows.kept {
		rows.updatedAt[i], rows.changedAt[i] = now, cmp.Or(kept, now)
	}
	if err := s.Insert(ctx, rows); err != nil {
		return err
	}
	return s.markHours(ctx, rows.touched)
}

func microsOf(unixNano int64) int64 { return unixNano / int64(time.Microsecond) }

// mustJSON encodes one of our own types, whose numbers are all finite.
func mustJSON(value any) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return encoded
}
