package pipeline_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"spanledger/internal/testdb"
	"spanledger/internal/testpipe"
	"spanledger/pipeline"
	"spanledger/pipeline/intake"
	"spanledger/pipeline/otlp"
	"spanledger/schema"
)

func payload(spans ...*schema.Span) intake.Payload {
	var request otlp.Request
	for _, span := range spans {
		request.AddSpan(span)
	}
	return intake.Payload{
		Project: schema.DefaultProject, Data: request.Take()[0],
		Position: schema.Position{Source: "kafka", Topic: "otlp_spans", Partition: 3, Offset: 42},
	}
}

func submit(t *testing.T, pipe *testpipe.Pipe, payload intake.Payload) intake.Receipt {
	t.Helper()
	receipt, err := pipe.Submit(t.Context(), payload)
	if err != nil {
		t.Fatal(err)
	}
	return receipt
}

func TestBadInputIsAccountedForOnceAndCostsNoNeighbour(t *testing.T) {
	conn := testdb.Open(t)
	pipe := testpipe.Start(t, conn)
	wild := chat(3, "gpt-4o")
	wild.Start, wild.End = 1, 2
	partly, garbage := payload(chat(2, "gpt-4o"), wild, chat(4, "gpt-4o")), payload(chat(5, "gpt-4o"))
	garbage.Data, garbage.Position.Offset = []byte("\x0a\x7fsecret"), 43
	for range 2 {
		if receipt := submit(t, pipe, partly); receipt.Accepted != 2 || receipt.Rejected != 1 || receipt.Reason == "" {
			t.Fatalf("receipt %+v", receipt)
		}
		receipt := submit(t, pipe, garbage)
		if err := receipt.Wait(t.Context()); err != nil || receipt.Undecodable == nil {
			t.Fatalf("receipt %+v, error %v", receipt, err)
		}
	}
	expect(t, conn, "llm_calls", "traces FINAL", "(2)")
	expect(t, conn, "groupArray((topic, partition, offset, position, reason))", "(SELECT * FROM rejections FINAL ORDER BY offset)",
		"([('otlp_spans',3,42,1,'invalid_time'),('otlp_spans',3,43,-1,'undecodable')])")
}

func TestAWildClockMakesFewPartitions(t *testing.T) {
	conn := testdb.Open(t)
	var spans []*schema.Span
	for i := range 800 {
		s := chat(2, "gpt-4o")
		s.TraceID[0], s.TraceID[1] = byte(i), byte(i>>8)
		s.Start, s.End = s.Start-int64(i+70)*int64(24*time.Hour), s.End-int64(i+70)*int64(24*time.Hour)
		spans = append(spans, s)
	}
	testpipe.Start(t, conn).Spans(spans...)
	expect(t, conn, "count(), uniqExact(day) < 30", "spans", "(800,1)")
}

func TestIngestionWaitsOutAFailingTableAndSaysSo(t *testing.T) {
	for _, table := range []string{"spans", "fragments", "held_spans", "hour_marks", "traces"} {
		conn := testdb.Open(t)
		pipe := testpipe.Start(t, conn, func(options *pipeline.Options) { options.Config.BatchSpans = 1 })
		exec(t, conn, "RENAME TABLE "+table+" TO away")
		before := time.Now()
		first := submit(t, pipe, payload(chat(2, "gpt-4o")))
		submitted := time.Now()
		second := submit(t, pipe, payload(chat(3, "gpt-4o")))
		for pipe.Stalled() == nil {
			time.Sleep(5 * time.Millisecond)
		}

		brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		_, fullErr := pipe.Submit(brief, payload(chat(4, "gpt-4o")))
		waitErr := first.Wait(brief)
		cancel()
		if !errors.Is(fullErr, context.DeadlineExceeded) || !errors.Is(waitErr, context.DeadlineExceeded) {
			t.Fatalf("without %s, a third payload got %v and the first %v", table, fullErr, waitErr)
		}
		if mark := pipe.Watermark(); mark.Before(before) || mark.After(submitted) {
			t.Errorf("without %s the watermark moved on", table)
		}

		exec(t, conn, "RENAME TABLE away TO "+table)
		if err := second.Wait(t.Context()); err != nil || pipe.Stalled() != nil {
			t.Fatalf("with %s back: %v, %v", table, err, pipe.Stalled())
		}
		expect(t, conn, "llm_calls", "traces FINAL", "(2)")
	}
}
