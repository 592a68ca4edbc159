package retention_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"spanledger/internal/testpipe"
	"spanledger/pipeline"
	"spanledger/pipeline/intake"
	"spanledger/pipeline/otlp"
	"spanledger/pipeline/price"
	"spanledger/retention"
	"spanledger/schema"
	"spanledger/store"
)

func (w *world) tryErase(kind retention.Kind, id string) (retention.Receipt, error) {
	return retention.Eraser{Store: w.db, Rules: testpipe.Rules()}.Erase(w.Context(), retention.Subject{Project: schema.DefaultProject, Kind: kind, ID: id})
}

func (w *world) erase(kind retention.Kind, id string) retention.Receipt {
	w.Helper()
	receipt, err := w.tryErase(kind, id)
	w.must(err)
	return receipt
}

// housePrices charges for the model "house" by the token, in dollars a million.
func (w *world) housePrices(dollars int) *price.Sources {
	sources, err := price.ReadSources(price.DefaultConfig())
	w.must(err)
	sources.Own = fmt.Appendf(nil, "models: [{model: house, input: %[1]d, output: %[1]d}]", dollars)
	return &sources
}

func (w *world) explain(number int, explanation string) {
	var request otlp.Request
	request.AddLog(&schema.LogRecord{
		Origin: &schema.Origin{}, TraceID: idOf(number), SpanID: schema.SpanID{7: 2}, Time: w.ago(1).UnixNano(), EventName: "gen_ai.evaluation.result",
		Attrs: attrs("gen_ai.evaluation.name", "tone", "gen_ai.evaluation.score.value", 1, "gen_ai.evaluation.explanation", explanation),
	})
	w.pipe.Send(intake.Logs, request.Take()...)
}

func TestErasingAUserLeavesOnlyNumbers(t *testing.T) {
	w := newWorld(t)
	w.pipe = testpipe.Start(t, w.conn, func(options *pipeline.Options) { options.Rules.Dialects.KeepExplanations = true })
	at := w.ago(1)
	direct := newRun(1, at, "user.id", "Ann@example.com", "session.id", "chat-77", "order", "order-981").call(at.Add(-2*time.Hour), "gen_ai.request.model", "house")
	direct[0].Name = "invoke_agent for Annabel"
	onACall := newRun(2, at, "user.id", "nightly-job").call(at.Add(3*time.Second), "user.id", "ann@example.com").failed()
	onTheResource := newRun(3, at)
	onTheResource[0].Origin.Resource = attrs("service.name", "shop", "user.id", "ann@example.com")
	ordinary := newRun(4, at)[:1]
	ordinary[0].Name, ordinary[0].Attrs = "GET /cart", attrs("user.id", "ann@example.com")
	runs := []run{direct, onACall, onTheResource, ordinary, newRun(5, at, "user.id", "bob-9")}

	w.must(pipeline.PublishPrices(w.Context(), w.db, *w.housePrices(1)))
	w.must(w.conn.Exec(w.Context(), "SYSTEM STOP MERGES traces"))
	w.send(direct[:2])
	w.send(runs...)
	w.explain(1, "rude to Annabel")
	w.must(w.conn.Exec(w.Context(), "SYSTEM START MERGES traces"))
	w.pin(1, true)
	// A table that the product has never heard of.
	w.must(w.conn.Exec(w.Context(), `CREATE TABLE notes ENGINE = MergeTree ORDER BY project AS SELECT project, trace_id, user_id AS note FROM traces`))
	pseudonym := w.text("SELECT user_id FROM traces FINAL WHERE reinterpretAsUInt16(trace_id) = 1")
	w.expect("before", w.holding(pseudonym), "fragments held_spans notes spans traces")
	w.expect("before", w.holding("rude to Annabel"), "contents fragments traces")
	w.must(pipeline.PublishPrices(w.Context(), w.db, *w.housePrices(3)))
	before := w.metrics()

	check := func(when string) {
		t.Helper()
		for _, text := range []string{pseudonym, "chat-77", "order-981", "Annabel", "no secret plan", promptOf(idOf(1))[:200]} {
			w.expect(when+", the tables with "+text, w.holding(text), "")
		}
		w.expect(when+", spans", w.present("spans"), "[5]")
		w.expect(when+", metrics", w.metrics(), before)
	}
	receipt := w.erase(retention.ByUser, " ann@EXAMPLE.com ")
	w.expect("traces and mentions", fmt.Sprint(receipt.Traces, receipt.Mentions), "4 []")
	w.expect("notes were verified", strings.Contains(fmt.Sprint(receipt.Tables), "notes"), true)
	check("after the erasure")
	w.expect("the trace", w.removed(1), "spans erased, 0 of 3")
	w.expect("another user", w.holding("bob-9"), "fragments notes spans traces")
	w.expect("mutations that name the user", w.number("SELECT count() FROM system.mutations WHERE database = currentDatabase() AND position(command, ?) > 0", pseudonym[7:20]), 0)

	mutations := w.mutations()
	w.send(append(runs, direct.call(at.Add(5*time.Second)))...)
	w.explain(1, "rude to Annabel")
	w.pipe = testpipe.Start(t, w.conn)
	w.send(runs...)
	check("after replays and a late span")
	w.expect("mutations that the replays needed", w.mutations(), mutations)

	changes, err := pipeline.Reprice(w.Context(), w.db, pipeline.Repricing{From: w.ago(3), To: w.now})
	w.must(err)
	w.expect("the repriced call", fmt.Sprint(changes[0].Calls, int64(changes[0].Before), int64(changes[0].After)), "1 600000 1800000")
	before = w.metrics()
	check("after repricing")
	w.expect("traces of a second erasure", w.erase(retention.ByUser, "ann@example.com").Traces, 0)
}

func TestAUserOfManyDaysIsErasedInOnePass(t *testing.T) {
	w := newWorld(t)
	runs := []run{newRun(20, w.ago(3), "user.id", "bob")}
	for day := 1; day <= 8; day++ {
		runs = append(runs, newRun(day, w.ago(day), "user.id", "ann"))
	}
	w.send(runs...)
	w.erase(retention.ByUser, "ann")
	w.expect("spans and contents", w.present("spans")+w.present("contents"), "[20][20]")
	w.expect("mutations of spans", w.number("SELECT uniqExact(mutation_id) FROM system.mutations WHERE database = currentDatabase() AND table = 'spans'"), 1)
}

func TestErasureTakesOnlyItsSubject(t *testing.T) {
	w := newWorld(t)
	at := w.ago(1)
	ordinary := newRun(6, at)[:1]
	ordinary[0].Name, ordinary[0].Attrs = "GET /cart", attrs("user.id", 42)
	w.send(newRun(1, at, "user.id", 42), newRun(2, at, "user.id", "421", "referrer", "42"), newRun(3, at, "session.id", "42"),
		newRun(4, at, "session.id", "o'brien?"), newRun(5, at), ordinary)
	w.pipe.Project = "other"
	w.send(newRun(1, at, "user.id", 42))

	receipt := w.erase(retention.ByUser, "42")
	w.expect("spans and held spans", w.present("spans")+w.present("held_spans"), "[2,3,4,5][]")
	w.expect("a mention is reported", strings.Contains(fmt.Sprint(receipt.Mentions), idOf(2).String()), true)
	w.erase(retention.BySession, "o'brien?")
	w.erase(retention.ByTrace, strings.ToUpper(idOf(5).String()))
	w.expect("spans", w.present("spans"), "[2,3]")
	w.expect("another project's spans", w.number("SELECT count() FROM spans WHERE project = 'other'"), 2)
	for kind, id := range map[retention.Kind]string{retention.ByUser: " ", retention.ByTrace: "12"} {
		if _, err := w.tryErase(kind, id); err == nil {
			t.Errorf("the %s %q was taken", kind, id)
		}
	}
}

func TestAReplayThatRacesAnErasureBringsNothingBack(t *testing.T) {
	w := newWorld(t)
	ann := newRun(1, w.ago(1), "user.id", "ann-7")
	w.send(ann)
	before := w.metrics()

	// This ingester reads the replay before the erasure, and writes it only once that has been verified.
	var request otlp.Request
	request.AddSpan(ann[0])
	request.AddSpan(ann[1])
	slow, err := pipeline.New(pipeline.Options{Config: pipeline.DefaultConfig(), Rules: testpipe.Rules(), Store: w.db, Logger: discard()})
	w.must(err)
	receipt, err := slow.Submit(w.Context(), intake.Payload{Project: schema.DefaultProject, Signal: intake.Traces, Data: request.Take()[0]})
	w.must(err)

	// And this one replays all the while.
	var erasing errgroup.Group
	done := make(chan struct{})
	erasing.Go(func() error {
		defer close(done)
		_, err := w.tryErase(retention.ByUser, "ann-7")
		return err
	})
	for running := true; running; {
		w.send(ann)
		select {
		case <-done:
			running = false
		case <-time.After(20 * time.Millisecond):
		}
	}
	w.must(erasing.Wait())

	stopped := make(chan error)
	go func() { stopped <- slow.Run(w.Context()) }()
	t.Cleanup(func() { <-stopped })
	w.must(receipt.Wait(w.Context()))
	w.expect("tables with the user or the prompt", w.holding("ann-7")+w.holding("secret plan"), "")
	w.expect("metrics", w.metrics(), before)
}

func TestASweepFinishesAnErasureThatDied(t *testing.T) {
	w := newWorld(t)
	w.send(newRun(1, w.ago(1), "user.id", "ann-7"))
	before, record := w.metrics(), store.Erasure{Project: schema.DefaultProject, ID: "begun", Kind: "user"}
	w.must(w.db.RecordErasure(w.Context(), record))
	w.must(w.db.BarTraces(w.Context(), record, []schema.TraceID{idOf(1)}))
	w.sweep(retention.Policy{})
	w.expect("tables with the user", w.holding("ann-7"), "")
	w.expect("metrics", w.metrics(), before)
	w.expect("unfinished erasures", w.number("SELECT count() FROM erasures FINAL WHERE NOT finished"), 0)
}

func TestErasureFailsWhileSomeTableStillNamesTheUser(t *testing.T) {
	w := newWorld(t)
	w.must(w.conn.Exec(w.Context(), "CREATE TABLE quotas ENGINE = MergeTree ORDER BY project AS SELECT 'default' AS project, 'ann-7' AS user_id"))
	_, err := w.tryErase(retention.ByUser, "ann-7")
	if err == nil || !strings.Contains(err.Error(), "still in quotas") {
		t.Errorf("the erasure gave %v", err)
	}
}

func TestErasureCleansAlertRecords(t *testing.T) {
	w := newWorld(t)
	w.send(newRun(1, w.ago(1), "user.id", "ann-7", "session.id", "chat-77"))
	refs := fmt.Sprintf(`"traces":[{"trace_id":"%s","user_id":"ann-7","session_id":"chat-77"},{"trace_id":"%s","user_id":"bob"}]`, idOf(1), idOf(2))
	var records []schema.AlertRecord
	for id, body := range map[string]string{
		"budget":  `{"labels":{"user_id":"ann-7"},"group":["ann-7"]}`,
		"session": `{"notification":{"labels":{"session_id":"chat-77"}}}`,
		"account": `{"labels":{"attr[\"account\"]":"ann-7"}}`,
		"tools":   `{"labels":{"tool":"search"},"count":9007199254740993,` + refs + `}`,
		"other":   `{"labels":{"user_id":"ann-77"}}`,
	} {
		records = append(records, schema.AlertRecord{Project: schema.DefaultProject, Kind: schema.AlertRecordEvent, ID: id, Time: w.now, Expires: w.now.Add(day), Body: body})
	}
	w.must(w.db.WriteAlertRecords(w.Context(), records))
	w.expect("rows cleaned", w.erase(retention.ByUser, "ann-7").AlertRows, 4)
	w.expect("records", w.text("SELECT arrayStringConcat(arraySort(groupArray(body))) FROM alert_records"), fmt.Sprintf(
		`{"count":9007199254740993,"labels":{"tool":"search"},"traces":[{"trace_id":"%s"},{"trace_id":"%s","user_id":"bob"}]}{"labels":{"user_id":"ann-77"}}`, idOf(1), idOf(2)))
}
