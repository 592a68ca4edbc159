package main

import (
	"context"
	"fmt"
	"math"
	"strings"
	"time"
)

// The peer's SQL takes every short cut that this traffic allows and real traffic would not: the model, tool and agent
// are read from the span's name, which leads the sort key; there are four prices; and nothing is repeated or twinned.
const (
	peerRange = `Timestamp >= fromUnixTimestamp({from}) AND Timestamp < fromUnixTimestamp({to})`
	peerSpans = ` FROM ` + peerHistory + `.otel_traces WHERE ` + peerRange
	isChat    = `SpanName LIKE 'chat %'`
	isAgent   = `SpanName LIKE 'invoke_agent %'`
	chatNames = `['chat gpt-4o-mini', 'chat gpt-4o', 'chat gpt-5-mini', 'chat claude-sonnet-4-5']`
	cached    = `toInt64OrZero(SpanAttributes['gen_ai.usage.cache_read.input_tokens'])`
	peerCost  = `((toInt64OrZero(SpanAttributes['gen_ai.usage.input_tokens']) - ` + cached + `) * transform(SpanName, ` + chatNames + `, [150, 2500, 250, 3000], 0)
		+ ` + cached + ` * transform(SpanName, ` + chatNames + `, [75, 1250, 25, 300], 0)
		+ toInt64OrZero(SpanAttributes['gen_ai.usage.output_tokens']) * transform(SpanName, ` + chatNames + `, [600, 10000, 2000, 15000], 0))`
	byTrace = peerSpans + ` AND (` + isChat + ` OR ` + isAgent + `) GROUP BY cityHash64(TraceId)`
)

// question is asked of both. The answers must agree on the sum of one column, which the SQL calls value.
type question struct{ text, route, column, sql string }

var everydayQuestions = []question{
	{"Cost by model and day", "metrics?metric=cost_usd&group_by=model&step=1d", "cost_usd",
		`SELECT toDate(Timestamp) AS day, SpanName, sum(` + peerCost + `) / 1e9 AS value` + peerSpans + ` AND ` + isChat + ` GROUP BY day, SpanName`},
	{"Cost by agent", "metrics?metric=cost_usd&group_by=agent", "cost_usd",
		`SELECT agent, sum(cost) / 1e9 AS value FROM (SELECT anyIf(SpanName, ` + isAgent + `) AS agent, sum(` + peerCost + `) AS cost` + byTrace + `) GROUP BY agent`},
	{"The ten users who cost most", "metrics?metric=cost_usd&group_by=user_id&limit=10", "cost_usd",
		`SELECT user, sum(cost) / 1e9 AS value FROM (SELECT anyIf(SpanAttributes['user.id'], ` + isAgent + `) AS user, sum(` + peerCost + `) AS cost` + byTrace +
			`) WHERE user != '' GROUP BY user ORDER BY value DESC LIMIT 10`},
	{"Tool error rate by tool", "metrics?metric=tool_error_rate&group_by=tool", "tool_error_rate",
		`SELECT SpanName, avg(StatusCode = 'Error') AS value` + peerSpans + ` AND SpanName LIKE 'execute_tool %' GROUP BY SpanName`},
	{"p95 of model latency by model", "metrics?metric=llm_latency_ms_p95&group_by=model", "llm_latency_ms_p95",
		`SELECT SpanName, quantile(0.95)(Duration) / 1e6 AS value` + peerSpans + ` AND ` + isChat + ` GROUP BY SpanName`},
	{"Guardrail trigger rate by hour", "metrics?metric=guardrail_trigger_rate&step=1h", "guardrail_trigger_rate",
		`SELECT toStartOfHour(Timestamp) AS hour, avg(SpanAttributes['gen_ai.security.decision.type'] != 'allow') AS value` + peerSpans +
			` AND SpanName LIKE 'apply_guardrail %' GROUP BY hour`},
	{"p95 of steps by agent", "metrics?metric=steps_p95&group_by=agent", "steps_p95",
		`SELECT agent, toFloat64(quantileExact(0.95)(steps)) AS value FROM (SELECT anyIf(SpanName, ` + isAgent + `) AS agent, countIf(` + isChat + `) AS steps` +
			byTrace + `) WHERE agent != '' GROUP BY agent`},
	{"The twenty runs that cost most", "traces?order=-cost_usd&limit=20", "cost_usd",
		`SELECT any(TraceId), sum(` + peerCost + `) / 1e9 AS value` + peerSpans + ` AND ` + isChat + ` GROUP BY cityHash64(TraceId) ORDER BY value DESC LIMIT 20`},
}

const (
	questionRuns, pausedRuns = 9, 3
	pause                    = 1100 * time.Millisecond
)

func (r *rig) questions(ctx context.Context) error {
	start, err := r.loadHistory(ctx, firstTenth)
	if err != nil {
		return err
	}
	api, err := r.start(ctx, "api", ourHistory, nil)
	if err != nil {
		return err
	}
	defer api.Kill()
	table(fmt.Sprintf("Eight questions on %d spans, median of %d", r.History/wholeHistory, questionRuns),
		"Question", "SQL on the Collector's table", "Our REST", "Ratio", "After a pause", "Ratio")
	var logSum, pausedLogSum float64
	for _, q := range everydayQuestions {
		var theirs, ours float64
		bounds := func(run int) (time.Time, time.Time) {
			return offHours(start, start.Add(historyLength/wholeHistory), run)
		}
		peerTook, err := repeat(questionRuns, func(run int) (err error) {
			theirs, err = r.askPeer(ctx, q, bounds, run)
			return err
		})
		if err != nil {
			return fmt.Errorf("%s: %w", q.text, err)
		}
		ask := func(run int) (err error) {
			ours, err = api.sum(ctx, q.route+between(bounds(run)), q.column)
			return err
		}
		paused, err := afterPauses(ask)
		if err != nil {
			return err
		}
		ourTook, err := repeat(questionRuns, ask)
		if err != nil {
			return err
		}
		if math.Abs(ours-theirs) > 0.03*theirs {
			return fmt.Errorf("%s: our answers sum to %v, and the peer's to %v", q.text, ours, theirs)
		}
		peer, our, alone := peerTook.percentile(50), ourTook.percentile(50), paused.percentile(50)
		ratio, pausedRatio := peer.Seconds()/our.Seconds(), peer.Seconds()/alone.Seconds()
		logSum, pausedLogSum = logSum+math.Log(ratio), pausedLogSum+math.Log(pausedRatio)
		row(q.text, millis(peer), millis(our), times(ratio), millis(alone), times(pausedRatio))
	}
	mean := func(logSum float64) string { return times(math.Exp(logSum / float64(len(everydayQuestions)))) }
	row("Geometric mean", "", "", mean(logSum), "", mean(pausedLogSum))
	return nil
}

// afterPauses times requests that come too far apart to share the API's reading of its rollups and its progress.
func afterPauses(work func(run int) error) (took timings, err error) {
	for run := range pausedRuns {
		time.Sleep(pause)
		began := time.Now()
		if err := work(questionRuns + 1 + run); err != nil {
			return nil, err
		}
		took = append(took, time.Since(began))
	}
	return took, nil
}

// offHours moves both ends of a range inwards, off the hour and differently for each run, so that no cache can answer.
func offHours(from, to time.Time, run int) (time.Time, time.Time) {
	shift := time.Duration(run) * 37 * time.Second
	return from.Add(17*time.Minute + shift), to.Add(-23*time.Minute - shift)
}

func (r *rig) askPeer(ctx context.Context, q question, bounds func(int) (time.Time, time.Time), run int) (sum float64, err error) {
	from, to := bounds(run)
	sql := strings.NewReplacer("{from}", fmt.Sprint(from.Unix()), "{to}", fmt.Sprint(to.Unix())).Replace(q.sql)
	err = r.admin.QueryRow(ctx, "SELECT sum(value) FROM ("+sql+")").Scan(&sum)
	return sum, err
}

// sum adds up a column of an answer's rows or traces.
func (s service) sum(ctx context.Context, route, column string) (sum float64, err error) {
	var answer struct{ Rows, Traces []map[string]any }
	err = s.get(ctx, route, &answer)
	for _, row := range append(answer.Rows, answer.Traces...) {
		value, _ := row[column].(float64)
		sum += value
	}
	return sum, err
}
