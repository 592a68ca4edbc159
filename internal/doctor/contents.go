package doctor

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"spanledger/pipeline/dialect"
	"spanledger/pipeline/intake"
	"spanledger/pipeline/kafka"
	"spanledger/pipeline/otlp"
	"spanledger/schema"
)

const (
	sampleRecords = 300
	sampleTime    = 10 * time.Second
)

// sample describes a topic's newest records.
type sample struct {
	signal      intake.Signal
	interpreter *dialect.Interpreter
	transcoder  otlp.Transcoder
	decoder     otlp.Decoder

	records, json, keyed, unreadable int
	// items counts valid spans or log records, and relevant those that are AI spans, or belong to a trace.
	items, relevant, rejected int
	problem                   string
}

func (k kafkaChecks) checkContents(ctx context.Context, route kafka.Route, bounds topicBounds) {
	name := "topic " + route.Topic + " contents"
	if bounds.records() == 0 {
		k.add(Warning, name, "it is empty", "point a Collector's kafka exporter at it, or send OTLP to the receiver")
		return
	}
	interpreter, err := dialect.New(k.Dialects)
	if err != nil {
		k.add(Failure, name, err.Error(), "correct the dialect settings")
		return
	}
	s := &sample{signal: route.Signal, interpreter: interpreter}
	if err := s.read(ctx, k.Kafka, route.Topic, bounds); s.records == 0 && err != nil {
		k.add(Failure, name, "cannot read it: "+err.Error(), "grant this user Read on the topic")
		return
	}
	s.judge(k.Report, name)
}

// read takes the newest records of each partition, outside any group.
func (s *sample) read(ctx context.Context, config kafka.Config, topic string, bounds topicBounds) error {
	each := int64(max(sampleRecords/len(bounds), 1))
	from := map[int32]kgo.Offset{}
	for number, p := range bounds {
		if p.end > p.start {
			from[number] = kgo.NewOffset().At(max(p.start, p.end-each))
		}
	}
	unread := len(from)
	client, err := kafka.Dial(ctx, config,
		append(kafka.FetchOptions(), kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: from}))...)
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, sampleTime)
	defer cancel()
	for unread > 0 && err == nil {
		fetches := client.PollFetches(ctx)
		err = fetches.Err()
		fetches.EachRecord(func(record *kgo.Record) {
			end := bounds[record.Partition].end
			if record.Offset < end && !record.Attrs.IsControl() {
				s.add(record)
			}
			if record.Offset == end-1 {
				unread--
			}
		})
	}
	return err
}

func (s *sample) add(record *kgo.Record) {
	s.records++
	if len(record.Key) > 0 {
		s.keyed++
	}
	data, err := kafka.Protobuf(&s.transcoder, s.signal, record.Value)
	switch {
	case err != nil:
	case s.signal == intake.Logs:
		err = s.decoder.Logs(data, s)
	default:
		err = s.decoder.Traces(data, s)
	}
	if err != nil {
		s.unreadable, s.problem = s.unreadable+1, err.Error()
	} else if otlp.IsJSON(record.Value) {
		s.json++
	}
}

func (s *sample) Span(span *schema.Span)       { s.count(!s.interpreter.IsOrdinary(span)) }
func (s *sample) Log(record *schema.LogRecord) { s.count(!record.TraceID.IsZero()) }

func (s *sample) Reject(rejection schema.Rejection) {
	s.rejected, s.problem = s.rejected+1, rejection.Detail
}

func (s *sample) count(relevant bool) {
	if s.items++; relevant {
		s.relevant++
	}
}

func (s *sample) judge(report *Report, name string) {
	report.ok(name, "newest records: %d (OTLP protobuf: %d, OTLP JSON: %d, with a key: %d)",
		s.records, s.records-s.json-s.unreadable, s.json, s.keyed)
	if s.unreadable+s.rejected > 0 {
		status := Warning
		if s.items == 0 {
			status = Failure
		}
		report.add(status, name,
			fmt.Sprintf("unreadable records: %d, invalid items: %d; the last: %s", s.unreadable, s.rejected, s.problem),
			"set the Collector's kafka exporter to encoding otlp_proto or otlp_json, with one signal to a topic")
	}
	switch {
	case s.items == 0:
	case s.signal == intake.Logs:
		report.ok(name, "%d of %d log records belong to a trace", s.relevant, s.items)
	case s.relevant == 0:
		report.add(Warning, name, fmt.Sprintf("none of %d spans is an AI span", s.items),
			"instrument the agents, or map your own attribute names in the dialects setting")
	default:
		report.ok(name, "%d of %d spans are AI spans (%.0f%%)", s.relevant, s.items, 100*float64(s.relevant)/float64(s.items))
	}
}
