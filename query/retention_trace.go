package query

import (
	"context"
	"fmt"
	"math"
	"slices"

	"spanledger/schema"
)

// Retention is what retention and erasure mean for one trace.
type Retention struct {
	Pinned  bool     `json:"pinned" doc:"Sampling keeps this trace."`
	Removed *Removal `json:"removed,omitempty" doc:"Why detail is missing, if any is."`
}

// Removal says what a trace has lost, and why.
type Removal struct {
	What    string `json:"what" enum:"content,spans" doc:"Content alone, or the spans with their content."`
	Reason  string `json:"reason" enum:"sampled,expired,erased"`
	Message string `json:"message" doc:"The same, as a sentence for people."`
}

// The reasons for a Removal.
const (
	RemovedSampled = "sampled"
	RemovedExpired = "expired"
	RemovedErased  = "erased"
)

// removals is what retention and erasure have recorded about some traces.
type removals struct {
	// pinned and erased hold ids, in hex.
	pinned, erased []string
	// These are midnights in Unix seconds: the days that were sampled, and those before which a limit was applied.
	sampled, spanLimits, contentLimits []int64
}

func (r *Reader) readRemovals(ctx context.Context, place tracePlace, into *removals) error {
	var args params
	own := place.where(&args)
	swept := func(action schema.SweepAction, into *[]int64) selected {
		return selected{fmt.Sprintf("groupArrayIf(toInt64(day) * %d, action = '%s')", schema.SecondsPerDay, action), into}
	}
	fields := selection{
		{"(SELECT groupArray(lower(hex(trace_id))) FROM pins FINAL WHERE pinned AND " + own + ")", &into.pinned},
		{"(SELECT groupArray(lower(hex(trace_id))) FROM erased_traces WHERE " + own + ")", &into.erased},
		swept(schema.SweepSample, &into.sampled), swept(schema.SweepSpans, &into.spanLimits), swept(schema.SweepContent, &into.contentLimits),
	}
	return r.each(ctx, fields.sql()+"FROM sweeps WHERE project = "+args.text(place.project), &args, fields.scan)
}

// retentionOf needs no record for each trace: what is missing shows in the tables, and the sweeps of its days say why.
func (r *Reader) retentionOf(ctx context.Context, stored *storedTrace, detail TreeDetail) (retention Retention, err error) {
	summary, known := stored.summary, stored.removals
	start, end := summary.Start.Unix(), summary.End.Unix()
	anyDay := func(days []int64, after, until int64) bool {
		return slices.ContainsFunc(days, func(day int64) bool { return day > after && day <= until })
	}
	retention.Pinned = slices.Contains(known.pinned, summary.TraceID.String())
	erased, sampled := slices.Contains(known.erased, summary.TraceID.String()), anyDay(known.sampled, start-schema.SecondsPerDay, end)
	spansExpired, contentExpired := anyDay(known.spanLimits, start, math.MaxInt64), anyDay(known.contentLimits, start, math.MaxInt64)
	contentCut := anyDay(known.contentLimits, start, end)
	if erased {
		retention.Removed = &Removal{"spans", RemovedErased, "This trace was erased. Its numbers remain, without its spans, content, user, session or attributes."}
	}
	if erased || !sampled && !spansExpired && !contentExpired {
		return retention, nil
	}
	spans, hasContent, err := r.storedDetail(ctx, stored, detail)
	switch {
	case spans < summary.Spans && spansExpired:
		retention.Removed = &Removal{"spans", RemovedExpired, "This trace's spans and content were deleted at the project's age limit. Its summary and metrics are complete."}
	case spans < summary.Spans && sampled:
		retention.Removed = &Removal{"spans", RemovedSampled, "Sampling did not keep this trace's spans and content. Its summary and metrics are complete."}
	case contentExpired && (contentCut || !hasContent):
		retention.Removed = &Removal{"content", RemovedExpired, "This trace's prompts, completions and tool payloads were deleted at the project's age limit."}
	}
	return retention, err
}

// storedDetail asks only if the trace was read without its content.
func (r *Reader) storedDetail(ctx context.Context, stored *storedTrace, detail TreeDetail) (spans int64, hasContent bool, err error) {
	if detail.hasContent() {
		return int64(len(latestCopies(stored.spans))), len(stored.contents) > 0, nil
	}
	var args params
	where := stored.place.whereDetail(&args)
	fields := selection{intField("uniqExact(span_id)", &spans), {exists("contents WHERE " + where), &hasContent}}
	err = r.each(ctx, fields.sql()+"FROM spans WHERE "+where, &args, fields.scan)
	return spans, hasContent, err
}

func exists(from string) string { return "toBool(assumeNotNull((SELECT count() FROM " + from + ")))" }
