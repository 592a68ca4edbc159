package store

import (
	"time"

	"github.com/ClickHouse/ch-go/proto"

	"spanledger/schema"
)

// RejectionRows is a block for the rejections table.
type RejectionRows struct {
	block
	project, source, topic, reason dictionary
	partition, position            proto.ColInt32
	offset, rejectedAt             proto.ColInt64
	detail                         text
	traceID                        proto.ColFixedStr16
	spanID                         proto.ColFixedStr8
}

// NewRejectionRows makes an empty block.
func NewRejectionRows() *RejectionRows {
	r := &RejectionRows{block: block{table: "rejections"}}
	r.add("project", &r.project)
	r.add("source", &r.source)
	r.add("topic", &r.topic)
	r.add("partition", &r.partition)
	r.add("offset", &r.offset)
	r.add("position", &r.position)
	r.add("rejected_at", millis(&r.rejectedAt))
	r.add("reason", &r.reason)
	r.add("detail", &r.detail)
	r.add("trace_id", &r.traceID)
	r.add("span_id", &r.spanID)
	return r
}

// Append adds a rejection.
func (r *RejectionRows) Append(project string, rejection schema.Rejection, at time.Time) {
	r.project.Append(project)
	r.source.Append(rejection.Source)
	r.topic.Append(rejection.Topic)
	r.partition.Append(rejection.Partition)
	r.offset.Append(rejection.Offset)
	r.position.Append(rejection.Index)
	r.rejectedAt.Append(at.UnixMilli())
	r.reason.Append(rejection.Reason)
	r.detail.Append(rejection.Detail)
	r.traceID.Append(rejection.TraceID)
	r.spanID.Append(rejection.SpanID)
}
