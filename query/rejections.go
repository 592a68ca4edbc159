package query

import (
	"context"
	"fmt"
	"time"
)

// Rejection is a record or a span that was not stored.
type Rejection struct {
	Time      time.Time    `json:"time"`
	Reason    string       `json:"reason"`
	Detail    string       `json:"detail"`
	Source    string       `json:"source"`
	Topic     OptionalText `json:"topic" doc:"The Kafka topic, or an imported file's name."`
	Partition *int32       `json:"partition" doc:"Null where there is no topic."`
	Offset    *int64       `json:"offset" doc:"The Kafka offset, or the request's number in an imported file. Null where there is no topic."`
	Index     int32        `json:"index" doc:"The span's or the log record's place in its payload, or -1 for the payload as a whole."`
	TraceID   OptionalText `json:"trace_id"`
	SpanID    OptionalText `json:"span_id"`
}

// RejectionCount is how often a reason occurred.
type RejectionCount struct {
	Reason string    `json:"reason"`
	Count  int64     `json:"count"`
	Latest time.Time `json:"latest"`
}

// Rejections accounts for the input that was not stored.
type Rejections struct {
	Rejections []Rejection      `json:"rejections" doc:"The newest first."`
	Cut        bool             `json:"cut" doc:"There were more than the limit."`
	Counts     []RejectionCount `json:"counts" doc:"Every reason within the range, the most frequent first."`
}

// Rejections lists the latest rejections, of one reason unless that is empty, and counts all of them.
func (r *Reader) Rejections(ctx context.Context, scope Scope, reason string, limit int) (Rejections, error) {
	var args params
	w := scope.window(&args)
	from := fmt.Sprintf("FROM rejections FINAL WHERE project = %s AND %s", w.project, w.holds(micros("rejected_at")))
	counts, err := selectAll(ctx, r, func(c *RejectionCount) selection {
		return selection{{"reason", &c.Reason}, intField("count()", &c.Count), {"max(rejected_at)", &c.Latest}}
	}, from+" GROUP BY reason ORDER BY count() DESC, reason", &args)
	if err != nil {
		return Rejections{}, err
	}
	if reason != "" {
		from += " AND reason = " + args.text(reason)
	}
	from += fmt.Sprintf(" ORDER BY rejected_at DESC, source, topic, partition, offset DESC, position LIMIT %d", limit+1)
	list, err := selectAll(ctx, r, (*Rejection).fields, from, &args)
	result := Rejections{Counts: counts}
	result.Rejections, result.Cut = firstOf(list, limit)
	return result, err
}

func (r *Rejection) fields() selection {
	// ClickHouse takes a FixedString of zeros for empty.
	id := func(column string) string { return fmt.Sprintf("if(empty(%[1]s), '', lower(hex(%[1]s)))", column) }
	return selection{
		{"rejected_at", &r.Time}, {"reason", &r.Reason}, {"detail", &r.Detail}, {"source", &r.Source},
		textField("topic", &r.Topic), {"position", &r.Index},
		// With no topic, the stored offset only keeps the rows apart.
		{"if(empty(topic), NULL, partition)", &r.Partition}, {"if(empty(topic), NULL, offset)", &r.Offset},
		textField(id("trace_id"), &r.TraceID), textField(id("span_id"), &r.SpanID),
	}
}
