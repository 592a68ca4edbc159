package retention_test

import (
	"fmt"
	"sync"
	"testing"

	"spanledger/internal/testpipe"
	"spanledger/internal/tracetest"
	"spanledger/pipeline"
	"spanledger/query"
	"spanledger/retention"
	"spanledger/schema"
)

func (w *world) scoreWriter() *pipeline.ScoreWriter {
	writer, err := pipeline.NewScoreWriter(w.db, testpipe.Rules())
	w.must(err)
	return writer
}

func explained(number int, name, explanation string) []schema.TraceScore {
	return []schema.TraceScore{{TraceID: idOf(number), Score: schema.Score{Name: name, Value: new(0.5), Explanation: explanation}}}
}

func TestExplanationsExpireWithContentAndScoresWithTheirTrace(t *testing.T) {
	w := newWorld(t)
	writer := w.scoreWriter()
	for number, age := range map[int]int{1: 2, 2: 10, 3: 50} {
		text := map[bool]string{true: "fresh words", false: `stale words, "quoted" \`}[number == 1]
		w.send(newRun(number, w.ago(age), "eval.metric_name", "inline", "eval.score", 1, "gen_ai.evaluation.explanation", text))
		w.must(writer.Write(w.Context(), schema.DefaultProject, explained(number, "posted", text)))
		w.must(writer.Write(w.Context(), schema.DefaultProject, explained(number, "posted", text+" again")))
	}
	w.expect("before", w.holding("stale words"), "contents fragments traces")

	policy := retention.Policy{Content: retention.Age(7 * day), Summaries: retention.Age(40 * day)}
	w.sweep(policy)
	w.expect("expired explanations", w.holding("stale words"), "")
	w.expect("recent explanations", w.holding("fresh words"), "contents fragments traces")
	w.expect("fragments", w.present("fragments"), "[1,2]")

	w.must(writer.Write(w.Context(), schema.DefaultProject, explained(2, "late", "stale words")))
	w.sweep(policy)
	w.expect("a late explanation", w.holding("stale words"), "")
	trace, err := w.reader.Trace(w.Context(), schema.DefaultProject, idOf(2), query.TreeNone)
	w.must(err)
	var scores []string
	for _, score := range trace.Scores {
		scores = append(scores, score.Name+" "+score.Reading()+score.Explanation)
	}
	w.expect("scores", scores, "[inline 1 late 0.5 posted 0.5]")
}

func TestScoresThatRaceAnErasureLeaveNoExplanation(t *testing.T) {
	w := newWorld(t)
	w.send(newRun(1, w.ago(1)))
	writer := w.scoreWriter()
	var sending sync.WaitGroup
	sending.Go(func() {
		var err error
		for i := 0; err == nil; i++ {
			err = writer.Write(w.Context(), schema.DefaultProject, explained(1, fmt.Sprint("score-", i), "private words"))
		}
		w.expect("the refusal", err, pipeline.RefusedScores{0: pipeline.ErrErased})
	})
	w.erase(retention.ByTrace, idOf(1).String())
	sending.Wait()
	w.expect("the explanation", w.holding("private words"), "")
}

func TestSamplingKeepsWhatALateScoreFailed(t *testing.T) {
	w := newWorld(t)
	w.send(newRun(1, w.ago(9)), newRun(2, w.ago(9)), newRun(3, w.ago(9)))
	failed := explained(2, "help", "")
	failed[0].Passed = new(false)
	w.must(w.scoreWriter().Write(w.Context(), schema.DefaultProject, append(failed, explained(3, "help", "")...)))
	w.sweep(retention.Policy{Sample: retention.Sampling{After: retention.Age(day), Keep: []string{"eval_pass_rate < 1"}, Share: new(0.0)}})
	w.expect("spans", w.present("spans"), "[2]")
}

func TestErasureLeavesNoLabelOrSourceAndTheSameNumbers(t *testing.T) {
	w := newWorld(t)
	w.send(newRun(1, w.ago(1), "eval.metric_name", "inline", "eval.label", "Ann Smith"))
	var scores []schema.TraceScore
	for i, source := range []string{"Ann Smith", "Ann Smith", "Ann Smith's son", ""} {
		scores = append(scores, schema.TraceScore{TraceID: idOf(1), Score: schema.Score{Name: "stars", Source: source, Value: new(float64(i)), Label: "by Ann Smith"}})
	}
	writer := w.scoreWriter()
	w.must(writer.Write(w.Context(), schema.DefaultProject, append(scores, explained(1, "withdrawn", "")...)))
	w.must(writer.Withdraw(w.Context(), schema.DefaultProject, idOf(1), "withdrawn", "", 0))
	tracetest.RollUp(w, w.conn)
	w.erase(retention.ByTrace, idOf(1).String())
	w.expect("the name", w.holding("Ann Smith"), "")
	trace, err := w.reader.Trace(w.Context(), schema.DefaultProject, idOf(1), query.TreeNone)
	w.must(err)
	var left []string
	for _, score := range trace.Scores {
		left = append(left, score.Name+"/"+score.Source+"="+score.Reading())
	}
	w.expect("scores", left, "[inline/otlp=erased stars/api=3 stars/erased-1=1 stars/erased-2=2]")
}
