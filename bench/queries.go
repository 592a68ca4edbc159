package main

import (
	"context"
	"fmt"
	"time"
)

const queryRuns = 20

// routes are asked over the whole history.
var routes = []string{
	"metrics?metric=cost_usd,total_tokens,llm_calls",
	"metrics?metric=cost_usd&group_by=model&step=1d",
	"metrics?metric=cost_usd,traces,failure_rate&group_by=agent",
	"metrics?metric=tool_error_rate&group_by=agent,tool&step=6h",
	"metrics?metric=tokens_per_step&group_by=step&filter=agent == \"support\"",
	"metrics?metric=llm_latency_ms_p95&group_by=model",
	"metrics?metric=steps_p95,cost_usd_p99&group_by=agent&step=1d",
	"metrics?metric=traces&group_by=steps",
	"metrics?metric=cost_usd&group_by=user_id&limit=20",
	"metrics?metric=cost_usd&group_by=session_id&limit=20",
	"metrics?metric=cost_usd,traces&group_by=attr[\"plan\"]",
	"metrics?metric=cost_usd&group_by=model&filter=user_id == \"user-4242\"",
	"metrics?metric=eval_coverage,score&group_by=agent",
	"traces?limit=50",
	"traces?limit=50&filter=agent == \"support\" and error",
	"traces?limit=50&filter=user_id == \"user-4242\"",
	"traces?limit=50&filter=session_id == \"conv-4242-none\"",
	"sessions?limit=50",
	"traces?limit=50&order=-cost_usd&filter=agent == \"billing\"",
}

func (r *rig) queries(ctx context.Context) error {
	return r.whileIngesting(ctx, "queries", func(ctx context.Context, l live) error {
		table(fmt.Sprintf("Queries over %d spans and 30 days, beside 5,000 spans a second, %d runs", r.History, queryRuns), "Request", "p50", "p95")
		bounds := func(run int) (time.Time, time.Time) { return offHours(l.start, l.start.Add(historyLength), run) }
		for _, route := range routes {
			if err := timeRow("`"+route+"`", func(run int) error { return l.api.get(ctx, route+between(bounds(run)), nil) }); err != nil {
				return err
			}
		}
		const untilNow = "metrics?metric=cost_usd&group_by=model&step=1h&from=now-24h"
		if err := timeRow("`"+untilNow+"`", func(int) error { return l.api.get(ctx, untilNow, nil) }); err != nil {
			return err
		}
		var ids []string
		err := r.admin.QueryRow(ctx, "SELECT groupArraySample(?)(lower(hex(trace_id))) FROM "+ourHistory+".traces WHERE NOT deleted", queryRuns+1).Scan(&ids)
		if err != nil {
			return err
		}
		if err := timeRow("`traces/{id}`", func(run int) error { return l.api.get(ctx, "traces/"+ids[run], nil) }); err != nil {
			return err
		}
		if err := l.api.timeGets(ctx, [][2]string{{"`eval-runs`", "/api/v1/eval-runs"}}); err != nil {
			return err
		}
		if err := r.panels(ctx, bounds); err != nil {
			return err
		}
		return r.alerts(ctx)
	})
}

func timeRow(name string, work func(run int) error) error {
	took, err := repeat(queryRuns, work)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	row(name, millis(took.percentile(50)), millis(took.percentile(95)))
	return nil
}
