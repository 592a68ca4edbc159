package kafka

import (
	"context"
	"log/slog"
	"maps"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"spanledger/pipeline/intake"
	"spanledger/pipeline/intake/intaketest"
	"spanledger/schema"
)

type marker struct{}

func (marker) Span(span *schema.Span)            { span.Name = "scrubbed " + span.Name }
func (marker) Log(record *schema.LogRecord) bool { return record.EventName != "drop" }

func (c *cluster) producer() (*Producer, *intaketest.Sink) {
	c.t.Helper()
	fallback := &intaketest.Sink{}
	p := NewProducer(c.config, func() Scrubber { return marker{} }, fallback, slog.New(slog.DiscardHandler), nil)
	c.check(p.Connect(c.t.Context()))
	c.t.Cleanup(p.Close)
	return p, fallback
}

func store(ctx context.Context, p *Producer, signal intake.Signal, data []byte) (intake.Receipt, error) {
	receipt, err := p.Submit(ctx, intake.Payload{Project: schema.DefaultProject, Signal: signal, Data: data})
	if err == nil {
		err = receipt.Wait(ctx)
	}
	return receipt, err
}

func (c *cluster) store(p *Producer, spans ...*schema.Span) intake.Receipt {
	c.t.Helper()
	receipt, err := store(c.t.Context(), p, intake.Traces, intaketest.Traces(spans...))
	c.check(err)
	return receipt
}

func TestCreatesTopicsThatFitALargeSpan(t *testing.T) {
	c := newCluster(t)
	p, fallback := c.producer()
	c.store(p, intaketest.Span(0, 10<<20))
	_, err := store(t.Context(), p, intake.Logs, intaketest.Logs("keep", "drop"))
	c.check(err)

	m := c.join(&intaketest.Sink{})
	eventually(t, "all is committed", func() bool { return c.committed() == 2 })
	if seen := m.sink.Seen(); seen.Spans["scrubbed span 0"] != 1 || !maps.Equal(seen.Logs, map[string]int{"keep": 1}) || fallback.Seen().Projects != nil {
		t.Errorf("through Kafka %+v, directly %+v", seen, fallback.Seen())
	}
}

func TestSplitsARequestAndStoresTheRestDirectly(t *testing.T) {
	c := newCluster(t)
	c.check(c.CreateTopic(spansTopic, partitions, map[string]string{maxMessageBytes: "20000"}))
	p, fallback := c.producer()
	spans := []*schema.Span{intaketest.Span(100, 30_000), {}}
	for n := range 100 {
		spans = append(spans, intaketest.Span(n, 1000))
	}
	if receipt := c.store(p, spans...); receipt.Accepted != 101 || receipt.Rejected != 1 || receipt.Reason == "" {
		t.Errorf("receipt %+v", receipt)
	}
	if receipt, err := store(t.Context(), p, intake.Traces, []byte("garbage")); err != nil || receipt.Undecodable == nil {
		t.Errorf("garbage: %+v, %v", receipt, err)
	}
	if seen := fallback.Seen(); !maps.Equal(seen.Spans, map[string]int{"scrubbed span 100": 1}) || len(seen.Rejections) != 2 {
		t.Errorf("stored directly: %+v", seen)
	}
	c.join(&intaketest.Sink{}).awaitSpans(t, 100)
}

func TestARecordThatTheBrokerFindsTooLargeStillCounts(t *testing.T) {
	c := seededCluster(t)
	p, fallback := c.producer()
	c.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.MessageTooLarge, Count: -1})
	c.store(p, intaketest.Span(0, 0))
	if seen := fallback.Seen(); seen.Spans["scrubbed span 0"] != 1 {
		t.Errorf("stored directly: %+v", seen)
	}
}

func TestAcknowledgesOnlyWhatAllReplicasHave(t *testing.T) {
	c := seededCluster(t)
	p, _ := c.producer()
	weak := c.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Observe: true, Count: -1, When: func(r kmsg.Request) bool {
		return r.(*kmsg.ProduceRequest).Acks != -1
	}})
	outage := c.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.NotEnoughReplicas, Count: -1})
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if _, err := store(ctx, p, intake.Traces, intaketest.Traces(intaketest.Span(0, 0))); err == nil {
		t.Error("acknowledged while the broker refuses")
	}
	outage.Remove()
	c.store(p, intaketest.Span(1, 0))
	if weak.Hits() > 0 {
		t.Error("produced with weaker acks")
	}
}

func TestBothEndsRecoverFromADeletedTopic(t *testing.T) {
	c := newCluster(t)
	p, _ := c.producer()
	m := c.join(&intaketest.Sink{})
	c.store(p, intaketest.Span(0, 0))
	eventually(t, "it is committed", func() bool { return c.committed() == 1 })
	c.check(c.DeleteTopic(spansTopic))
	eventually(t, "a span is taken again", func() bool {
		_, err := store(t.Context(), p, intake.Traces, intaketest.Traces(intaketest.Span(1, 0)))
		return err == nil
	})
	m.awaitSpans(t, 2)
}
