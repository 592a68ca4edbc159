package retention_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"spanledger/internal/testrig"
	"spanledger/pipeline"
	"spanledger/query"
	"spanledger/retention"
	"spanledger/schema"
)

func keepErrors(share float64) retention.Policy {
	return retention.Policy{Sample: retention.Sampling{After: retention.Age(14 * day), Keep: []string{"error"}, Share: &share}}
}

func (w *world) pin(number int, pinned bool) query.Retention {
	w.Helper()
	state, err := w.keeper(retention.Policy{}, 0).Pin(w.Context(), schema.DefaultProject, idOf(number), pinned)
	w.must(err)
	return state
}

func (w *world) mutations() uint64 {
	return w.number("SELECT count() FROM system.mutations WHERE database = currentDatabase()")
}

func TestNothingIsDeletedByDefault(t *testing.T) {
	w := newWorld(t)
	w.send(newRun(1, w.ago(3000)))
	w.must(retention.New(retention.Options{Config: retention.DefaultConfig(), Store: w.db}).Sweep(w.Context(), w.now))
	w.sweep(retention.Policy{})
	w.expect("the trace", w.removed(1), "whole, 2 of 2")
	w.expect("its content", w.present("contents"), "[1]")
}

func TestTheShippedPolicyKeepsWhatItPromises(t *testing.T) {
	w := newWorld(t)
	shipped, err := load("../examples/retention.yaml")
	w.must(err)
	policy, old := shipped.PolicyOf("any"), w.ago(15)
	w.expect("the share", *policy.Sample.Share, 0.1)
	policy.Sample.Share = new(0.0)
	more := func(number int, pairs ...any) run { return newRun(number, old).call(old.Add(3*time.Second), pairs...) }
	w.send(newRun(1, old), newRun(2, old).failed(), more(3, "gen_ai.response.finish_reasons", "content_filter"),
		more(4, "gen_ai.response.finish_reasons", "length"), newRun(5, old).call(old.Add(-5*time.Second), "gen_ai.usage.output_tokens", 49_000),
		more(6, "gen_ai.request.model", "o1-pro", "gen_ai.usage.output_tokens", 2000), newRun(7, old).call(old.Add(30*time.Second)),
		newRun(8, old, "langfuse.experiment.id", "nightly"), newRun(9, old), newRun(10, w.ago(13)))
	w.pin(1, true)
	before, keeper := w.metrics(), w.keeper(policy, 0)

	dry, err := keeper.DryRun(w.Context(), schema.DefaultProject, policy, w.now)
	w.must(err)
	for i, verdict := range dry.Sampling {
		w.expect("due under "+verdict.Rule, fmt.Sprint(verdict.Kept, verdict.Due.Traces), fmt.Sprint(i < 9, map[bool]int{true: 1}[i != 8]))
	}
	w.expect("the rest, of any age", dry.Sampling[9].All, query.Tally{Traces: 2, Spans: 4})
	w.expect("mutations of a dry run", w.mutations(), 0)

	w.must(keeper.Sweep(w.Context(), w.now))
	w.expect("spans", w.present("spans"), "[1,2,3,4,5,6,7,8,10]")
	w.expect("contents", w.present("contents"), "[1,2,3,4,5,6,7,8,10]")
	w.expect("metrics", w.metrics(), before)
	w.expect("the thinned trace", w.removed(9), "spans sampled, 0 of 2")
	w.expect("a kept trace", w.removed(2), "whole, 2 of 2")
	w.expect("a pin that is too late", w.pin(9, true).Removed.Reason, query.RemovedSampled)
}

func TestThinningGivesBackDiskSpaceAndThenCostsNothing(t *testing.T) {
	w := newWorld(t)
	for _, table := range []string{"spans", "contents"} {
		w.must(w.conn.Exec(w.Context(), "ALTER TABLE "+table+" MODIFY SETTING old_parts_lifetime = 0"))
	}
	var runs []run
	for number := range 600 {
		runs = append(runs, newRun(number, w.ago(15+number%2)))
	}
	w.send(runs...)
	const onDisk = "SELECT sum(bytes_on_disk) FROM system.parts WHERE database = currentDatabase() AND table IN ('spans', 'contents')"
	full, before := w.number(onDisk), w.metrics()

	var sweeps errgroup.Group
	for range 2 {
		keeper := w.keeper(keepErrors(0.1), 0)
		sweeps.Go(func() error { return keeper.Sweep(w.Context(), w.now) })
	}
	w.must(sweeps.Wait())
	w.expect("mutations of two processes, for two tables and two days", w.mutations(), 4)
	kept := w.present("spans")
	if count := strings.Count(kept, ",") + 1; count < 40 || count > 80 || kept != w.present("contents") {
		t.Errorf("of 600 traces, %d have spans", count)
	}
	w.expect("metrics", w.metrics(), before)

	swept := w.text("SELECT toString(max(swept_at)) FROM sweeps")
	w.sweep(keepErrors(0.1))
	w.expect("the last sweep that had work", w.text("SELECT toString(max(swept_at)) FROM sweeps"), swept)

	w.send(runs...)
	w.sweep(keepErrors(0.1))
	w.expect("the share after a replay", w.present("spans"), kept)
	w.must(testrig.Poll(w.Context(), func(context.Context) error {
		// Replaced parts count too, until their files are gone.
		if now := w.number(onDisk); now > full/3 {
			return fmt.Errorf("%d bytes are on disk, of %d", now, full)
		}
		return nil
	}))
}

func TestSamplingJudgesWholeTracesWhereverTheirSpansLie(t *testing.T) {
	w := newWorld(t)
	midnight := w.ago(20).Add(day / 2)
	across := func(number int) run {
		return newRun(number, midnight.Add(-5*time.Second)).call(midnight.Add(time.Second))
	}
	w.send(across(1).failed(), across(2), newRun(3, w.ago(200)).failed(), newRun(4, w.ago(200)), newRun(5, w.ago(201)),
		newRun(6, w.ago(20)).call(w.ago(2)))
	w.pipe.Project = "other"
	w.send(newRun(2, midnight))
	w.sweep(keepErrors(0))
	w.expect("spans", w.present("spans"), "[1,3,6]")
	w.expect("contents", w.present("contents"), "[1,3,6]")
	w.expect("a kept trace that crosses midnight", w.removed(1), "whole, 3 of 3")
	w.expect("another project's spans", w.number("SELECT count() FROM spans WHERE project = 'other'"), 2)

	w.now = w.now.Add(14 * day)
	w.sweep(keepErrors(0))
	w.expect("spans, once the long trace is old", w.present("spans"), "[1,3]")
}

func TestALateErrorOrAPinSavesATrace(t *testing.T) {
	w := newWorld(t)
	late := newRun(1, w.ago(15)).call(w.ago(15).Add(5 * time.Second)).failed()
	w.send(late[:2], newRun(2, w.ago(15)), newRun(3, w.ago(15)))
	w.must(w.keeper(keepErrors(0), 2*time.Hour).Sweep(w.Context(), w.now))
	w.expect("spans within the grace period", w.present("spans"), "[1,2,3]")

	w.send(late[2:])
	w.pin(2, true)
	w.sweep(keepErrors(0))
	w.expect("spans", w.present("spans"), "[1,2]")
	w.pin(2, false)
	w.sweep(keepErrors(0))
	w.expect("spans once the pin is gone", w.present("spans"), "[1]")
}

func TestALateSpanOfAThinnedTraceIsCountedAndHasItsContent(t *testing.T) {
	w := newWorld(t)
	late := newRun(1, w.ago(15)).call(w.ago(15).Add(5 * time.Second)).failed()
	w.send(late[:2])
	w.sweep(keepErrors(0))
	time.Sleep(pipeline.ErasureNotice)
	w.send(late[2:])
	w.sweep(keepErrors(0))
	w.expect("the trace", w.removed(1), "spans sampled, 1 of 3")
	w.expect("the prompt that both calls sent", w.holding("secret plan "), "contents")
}
