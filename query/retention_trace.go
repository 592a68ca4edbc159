package query

import (
	"context"
	"fmt"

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

// retentionOf needs no record for each trace: what is missing shows in the tables, and the sweeps of its days say why.
func (r *Reader) retentionOf(ctx context.Context, project string, summary *Summary) (retention Retention, err error) {
	var args params
	own := tracePlace{project: project, id: summary.TraceID}.where(&args)
	start, end := "toDate("+args.time(summary.Start)+")", "toDate("+args.time(summary.End)+")"
	var erased, sampled, spansExpired, contentExpired, contentCut bool
	swept := func(action schema.SweepAction, days string, into *bool) selected {
		return selected{fmt.Sprintf("toBool(countIf(action = '%s' AND %s))", action, days), into}
	}
	fields := selection{
		{exists("pins FINAL WHERE pinned AND " + own), &retention.Pinned}, {exists("erased_traces WHERE " + own), &erased},
		swept(schema.SweepSample, "day BETWEEN "+start+" AND "+end, &sampled), swept(schema.SweepSpans, "day > "+start, &spansExpired),
		swept(schema.SweepContent, "day > "+start, &contentExpired), swept(schema.SweepContent, "day > "+start+" AND day <= "+end, &contentCut),
	}
	if err := r.each(ctx, fields.sql()+"FROM sweeps WHERE project = "+args.text(project), &args, fields.scan); err != nil {
		return retention, err
	}
	if erased {
		retention.Removed = &Removal{"spans", RemovedErased, "This trace was erased. Its numbers remain, without its spans, content, user, session or attributes."}
	}
	if erased || !sampled && !spansExpired && !contentExpired {
		return retention, nil
	}
	spans, hasContent, err := r.storedDetail(ctx, project, summary)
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

func (r *Reader) storedDetail(ctx context.Context, project string, summary *Summary) (spans int64, hasContent bool, err error) {
	var args params
	where := tracePlace{project: project, id: summary.TraceID, first: summary.Start.Unix(), last: summary.End.Unix()}.whereDetail(&args)
	fields := selection{intField("uniqExact(span_id)", &spans), {exists("contents WHERE " + where), &hasContent}}
	err = r.each(ctx, fields.sql()+"FROM spans WHERE "+where, &args, fields.scan)
	return spans, hasContent, err
}

func exists(from string) string { return "toBool(assumeNotNull((SELECT count() FROM " + from + ")))" }
