package workload

import (
	"strconv"
	"time"

	"spanledger/pipeline/otlp"
	"spanledger/schema"
)

// The defaults of the SDKs' batch processor, and of the Collector's Kafka exporter.
const (
	batchSpans  = 512
	batchDelay  = 5 * time.Second
	recordBytes = 900_000
)

// exporters is the processes that send spans. Each has one origin and one open batch.
type exporters struct {
	agents, services []*schema.Origin
	all              []*exporter
	byOrigin         map[*schema.Origin]*exporter
	keyed            bool
	emit             func(Record) error
	now              int64
}

type exporter struct {
	opened int64
	spans  int
	// An unkeyed batch is one group, under the zero id.
	groups []*group
	byID   map[schema.TraceID]*group
}

type group struct {
	id      schema.TraceID
	request otlp.Request
	spans   int
}

func newExporters(keyed bool, emit func(Record) error) *exporters {
	e := &exporters{byOrigin: map[*schema.Origin]*exporter{}, keyed: keyed, emit: emit}
	for i := range agents {
		e.agents = append(e.agents, e.start([]string{"helpdesk", "backoffice", "devtools"}[i%3], i, "agent-framework"))
		e.services = append(e.services, e.start([]string{"web", "orders", "catalog"}[i%3], i, "opentelemetry.instrumentation.http"))
	}
	return e
}

func (e *exporters) start(service string, instance int, scope string) *schema.Origin {
	attr := func(key, value string) schema.Attr { return schema.Attr{Key: key, Value: schema.String(value)} }
	origin := &schema.Origin{ScopeName: scope, ScopeVersion: "1.4.0", Resource: []schema.Attr{
		attr("service.name", service), attr("service.version", "2.3.1"), attr("deployment.environment.name", "production"),
		attr("service.instance.id", service+"-"+strconv.Itoa(instance)), attr("telemetry.sdk.language", "python"),
		attr("telemetry.sdk.name", "opentelemetry"),
	}}
	sender := &exporter{byID: map[schema.TraceID]*group{}}
	e.all, e.byOrigin[origin] = append(e.all, sender), sender
	return origin
}

func (e *exporters) add(span *schema.Span) error {
	e.now = span.End
	sender := e.byOrigin[span.Origin]
	if sender.spans++; sender.spans == 1 {
		sender.opened = span.End
	}
	var id schema.TraceID
	if e.keyed {
		id = span.TraceID
	}
	into := sender.byID[id]
	if into == nil {
		into = &group{id: id, request: otlp.Request{Limit: recordBytes}}
		sender.groups, sender.byID[id] = append(sender.groups, into), into
	}
	into.request.AddSpan(span)
	into.spans++
	if sender.spans < batchSpans && span.End-sender.opened < int64(batchDelay) {
		return nil
	}
	return e.flush(sender)
}

func (e *exporters) flush(sender *exporter) error {
	for _, group := range sender.groups {
		record := Record{Spans: group.spans, Sent: time.Unix(0, e.now)}
		if e.keyed {
			record.Key = []byte(group.id.String())
		}
		for _, record.Value = range group.request.Take() {
			if err := e.emit(record); err != nil {
				return err
			}
			record.Spans = 0
		}
	}
	sender.spans, sender.groups = 0, sender.groups[:0]
	clear(sender.byID)
	return nil
}

func (e *exporters) flushAll() error {
	for _, sender := range e.all {
		if err := e.flush(sender); err != nil {
			return err
		}
	}
	return nil
}
