package retention_test

import (
	"errors"
	"testing"
	"time"

	"spanledger/query"
	"spanledger/retention"
	"spanledger/schema"
	"spanledger/store"
)

func TestContentSpansAndSummariesEachHaveTheirLimit(t *testing.T) {
	w := newWorld(t)
	policy := retention.Policy{Content: retention.Age(7 * day), Spans: retention.Age(20 * day), Summaries: retention.Age(40 * day)}
	kept := []run{newRun(1, w.ago(7)), newRun(2, w.ago(8)).failed(), newRun(3, w.ago(21)), newRun(4, w.ago(41)).call(w.ago(40))}
	w.send(kept...)
	want := w.metrics()
	w.send(newRun(5, w.ago(41)), newRun(6, w.ago(300)))
	w.pin(5, true)
	w.pipe.Project = "other"
	w.send(newRun(6, w.ago(41)))
	if w.metrics() == want {
		t.Fatal("the old traces are in no metric")
	}
	dry, err := w.keeper(policy, 0).DryRun(w.Context(), schema.DefaultProject, policy, w.now)
	w.must(err)
	w.expect("the dry run", []int64{dry.Limits[0].Traces, dry.Limits[1].Traces}, []int{5, 4})

	w.sweep(policy)
	for table, want := range map[string]string{"contents": "[1]", "spans": "[1,2]", "traces": "[1,2,3,4]", "fragments": "[1,2,3,4]"} {
		w.expect(table, w.present(table), want)
		w.expect("another project's "+table, w.number("SELECT uniqExact(trace_id) FROM "+table+" WHERE project = 'other'"), 1)
	}
	w.expect("the status message", w.holding("no secret plan"), "")
	w.expect("metrics", w.metrics(), want)
	for number, want := range map[int]string{1: "whole, 2 of 2", 2: "content expired, 2 of 2", 3: "spans expired, 0 of 2", 4: "spans expired, 0 of 3"} {
		w.expect("a trace", w.removed(number), want)
	}
	if _, err := w.reader.Trace(w.Context(), schema.DefaultProject, idOf(5), query.TreeFull); !errors.Is(err, query.ErrNoTrace) {
		t.Errorf("an expired trace gave %v", err)
	}

	mutations := w.mutations()
	w.sweep(policy)
	w.expect("mutations of a second sweep", w.mutations(), mutations)
	w.pipe.Project = schema.DefaultProject
	w.send(newRun(5, w.ago(41)))
	w.sweep(policy)
	w.expect("metrics after a replay", w.metrics(), want)
}

func TestAMonthOfLateArrivalsWaitsForItsNewest(t *testing.T) {
	w := newWorld(t)
	first := schema.EarliestPartitionDay(w.ago(200))
	w.send(newRun(1, first.Add(20*day)))
	policy := retention.Policy{Spans: retention.Age(w.now.Sub(first.Add(10 * day)))}
	w.sweep(policy)
	w.expect("contents", w.present("contents"), "[1]")
	w.now = w.now.Add(12 * day)
	w.sweep(policy)
	w.expect("the trace", w.removed(1), "spans expired, 0 of 2")
}

func TestASweepThatDiedBeforeMarkingIsFinished(t *testing.T) {
	w := newWorld(t)
	w.send(newRun(1, w.ago(2)))
	want := w.metrics()
	w.send(newRun(2, w.ago(50)))
	w.metrics()
	begun := store.Sweep{Project: schema.DefaultProject, Action: schema.SweepSummaries, Day: w.ago(41).Truncate(24 * time.Hour)}
	w.must(w.db.RecordSweep(w.Context(), begun, 0))
	w.must(w.conn.Exec(w.Context(), "ALTER TABLE traces DELETE WHERE reinterpretAsUInt16(trace_id) = 2 SETTINGS mutations_sync = 2"))

	w.sweep(retention.Policy{Summaries: retention.Age(40 * day)})
	w.expect("metrics", w.metrics(), want)
	w.expect("fragments", w.present("fragments"), "[1]")
}
