package pipeline_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"spanledger/internal/testdb"
	"spanledger/internal/testpipe"
	"spanledger/pipeline"
	"spanledger/pipeline/importer"
	"spanledger/pipeline/price"
	"spanledger/query"
	"spanledger/schema"
	"spanledger/store"
)

type scorer struct {
	*testing.T
	conn   driver.Conn
	pipe   *testpipe.Pipe
	writer *pipeline.ScoreWriter
}

func newScorer(t *testing.T, rules pipeline.Rules) scorer {
	t.Parallel()
	conn := testdb.Open(t)
	writer, err := pipeline.NewScoreWriter(store.New(conn), rules)
	if err != nil {
		t.Fatal(err)
	}
	return scorer{t, conn, testpipe.Start(t, conn), writer}
}

func score(name string, value float64) schema.TraceScore {
	return schema.TraceScore{TraceID: schema.TraceID{15: 1}, Score: schema.Score{Name: name, Value: &value}}
}

func (s scorer) write(scores ...schema.TraceScore) {
	s.Helper()
	if err := s.writer.Write(s.Context(), schema.DefaultProject, scores); err != nil {
		s.Error(err)
	}
}

func (s scorer) read() (*query.Trace, error) {
	return query.New(s.conn, query.Options{}).Trace(s.Context(), schema.DefaultProject, schema.TraceID{15: 1}, query.TreeOutline)
}

func (s scorer) shows(want string) *query.Trace {
	s.Helper()
	trace, err := s.read()
	if err != nil {
		s.Fatal(err)
	}
	var got []string
	for _, score := range trace.Scores {
		got = append(got, strings.TrimSpace(fmt.Sprint(score.Name, "/", score.Source, " ", score.Reading(), " ", score.Explanation)))
	}
	if strings.Join(got, "; ") != want {
		s.Errorf("the scores are %q, want %s", got, want)
	}
	return trace
}

func TestAScoreWaitsForItsTraceAndTheNewestWins(t *testing.T) {
	s := newScorer(t, testpipe.Rules())
	s.write(score("help", 0.1), score("help", 0.2))
	s.pipe.Spans(span(1, "GET /"))
	if _, err := s.read(); !errors.Is(err, query.ErrNoTrace) {
		t.Errorf("a trace with no AI span gave %v", err)
	}
	expect(t, s.conn, "(SELECT count() FROM spans), (SELECT count() FROM traces), count()", "held_spans", "(0,0,1)")

	s.pipe.Spans(chat(2, "gpt-4o", "eval.run_id", "r", "eval.scenario", strings.Repeat("why? ", 30)))
	if trace := s.shows("help/api 0.2"); trace.Spans != 2 || len(trace.Attributes[schema.ScenarioAttr]) != 149 {
		t.Errorf("got %+v", trace.Summary)
	}
	stale, other := score("help", 0.3), score("help", 0.4)
	stale.Time, other.Source, other.Label = noon.UnixNano(), "judge", "fail"
	s.write(stale, other)
	s.shows("help/api 0.2; help/judge 0.4, fail")
	s.write(score("help", -1))
	s.pipe.Spans(chat(3, "gpt-4o"))
	s.shows("help/api -1; help/judge 0.4, fail")
}

func TestScoresAreRedactedAndExplainedOnlyWhereContentIsStored(t *testing.T) {
	for _, stored := range []bool{true, false} {
		t.Run(fmt.Sprint(stored), func(t *testing.T) {
			rules := testpipe.Rules()
			rules.Redaction.StoreContent = stored
			s, sent := newScorer(t, rules), score("ann@example.com\x1f", 1)
			sent.Source, sent.Label, sent.Explanation = "ann@example.com", "ann@example.com", "Write to ann@example.com"
			s.pipe.Spans(chat(1, "gpt-4o"))
			s.write(sent)
			want := map[bool]string{true: "(0,1)", false: "(0,0)"}[stored]
			expect(t, s.conn, "countIf(facts LIKE '%ann@%'), countIf(facts LIKE '%Write to%')", "fragments", want)
			expect(t, s.conn, "countIf(details LIKE '%ann@%'), countIf(details LIKE '%Write to%')", "traces FINAL", want)
		})
	}
}

func TestAScoreLeavesTheCostAsItWasPriced(t *testing.T) {
	s := newScorer(t, testpipe.Rules())
	s.pipe.Spans(chat(1, "gpt-4o"))
	before := s.shows("").CostUSD
	sources, err := price.ReadSources(price.DefaultConfig())
	sources.Own = []byte("models:\n  - {model: gpt-4o, input: 1000, output: 1000}\n")
	if err = errors.Join(err, pipeline.PublishPrices(t.Context(), store.New(s.conn), sources)); err != nil {
		t.Fatal(err)
	}
	s.write(score("help", 1))
	if after := s.shows("help/api 1").CostUSD; after != before || before == 0 {
		t.Errorf("the cost went from %v to %v", before, after)
	}
	if _, err := pipeline.Reprice(t.Context(), store.New(s.conn), pipeline.Repricing{From: noon.Add(-time.Hour), To: time.Now()}); err != nil {
		t.Fatal(err)
	}
	s.write(score("help", 0))
	if after := s.shows("help/api 0").CostUSD; after != 1.1 {
		t.Errorf("after repricing the cost is %v", after)
	}
}

func TestConcurrentScoresShareTheirWritesAndRaceSpansSafely(t *testing.T) {
	s := newScorer(t, testpipe.Rules())
	exec(t, s.conn, "SYSTEM STOP MERGES fragments")
	const senders = 200
	var sending sync.WaitGroup
	for i := range senders {
		sending.Go(func() { s.write(score(fmt.Sprint("score-", i), 1)) })
	}
	for id := range byte(5) {
		s.pipe.Spans(chat(id+1, "gpt-4o"))
	}
	sending.Wait()
	expect(t, s.conn, "count(), sum(spans), sum(length(packed_scores))", "traces FINAL", fmt.Sprintf("(1,5,%d)", senders))
	expect(t, s.conn, fmt.Sprintf("uniqExact(_part) < %d", senders/4), "fragments", "(1)")
}

func TestBadScoresAndErasedTracesAreRefusedAlone(t *testing.T) {
	s := newScorer(t, testpipe.Rules())
	s.pipe.Spans(chat(1, "gpt-4o"))
	erased := score("help", 1)
	erased.TraceID = schema.TraceID{15: 2}
	if err := store.New(s.conn).BarTraces(t.Context(), store.Erasure{Project: schema.DefaultProject}, []schema.TraceID{erased.TraceID}); err != nil {
		t.Fatal(err)
	}
	err := s.writer.Write(t.Context(), schema.DefaultProject, []schema.TraceScore{score("", 1), score("ok", 1), erased, score("nan", math.NaN())})
	if refused, _ := errors.AsType[pipeline.RefusedScores](err); len(refused) != 3 || refused[1] != nil || !errors.Is(refused[2], pipeline.ErrErased) {
		t.Errorf("got %v", err)
	}
	s.shows("ok/api 1")
	expect(t, s.conn, "uniqExact(trace_id)", "fragments", "(1)")
}

func TestAnExportGivesPostedScoresBack(t *testing.T) {
	s := newScorer(t, testpipe.Rules())
	s.pipe.Spans(chat(1, "gpt-4o", "eval.metric_name", "inline", "eval.passed", "true"))
	feedback, onSpan, labelled, corrected := score("help", 0), score("help", 0.25), score("tone", 0), score("late", 1)
	feedback.Source, feedback.Passed, feedback.Explanation = "ann@example.com", new(false), strings.Repeat("Tell ann@example.com. ", 30)
	onSpan.SpanID, labelled.Value, labelled.Label, corrected.Source = chat(1, "").SpanID, nil, "rude", schema.SourceTelemetry
	s.write(feedback, onSpan, labelled, corrected)

	reader, from := query.New(s.conn, query.Options{}), schema.DefaultProject
	want, err := s.read()
	if err != nil || len(want.Scores) != 5 {
		t.Fatalf("got %+v, %v", want, err)
	}
	for _, into := range []string{"copy", "copy-of-copy"} {
		var file bytes.Buffer
		export, err := reader.Export(t.Context(), from, want.TraceID)
		if err != nil {
			t.Fatal(err)
		}
		if err := export.Write(&file); err != nil || strings.Count(file.String(), "gen_ai.evaluation.result") != 4 {
			t.Fatalf("the export is %s, %v", &file, err)
		}
		report, err := importer.Importer{Sink: s.pipe, Project: into, Stdin: &file}.Import(t.Context(), importer.StandardInput)
		if err != nil || !report.Clean() {
			t.Fatal(report, err)
		}
		got, err := reader.Trace(t.Context(), into, want.TraceID, query.TreeNone)
		if from = into; err != nil || !reflect.DeepEqual(got.Summary, want.Summary) || !reflect.DeepEqual(got.Scores, want.Scores) {
			t.Fatalf("got %+v, %v, want %+v", got, err, want)
		}
	}
}
