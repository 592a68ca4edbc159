package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"spanledger/pipeline/otlp"
	"spanledger/schema"
)

const (
	scenarios = 1000
	// evaluated is how much of the day's traffic the evaluators score.
	evaluated = 2 * time.Hour
)

// loadEvalRuns sends two runs of the same scenarios. A tenth of them fail in the second.
func (r *rig) loadEvalRuns(ctx context.Context, ingester service) error {
	var request otlp.Request
	text := func(key, value string) schema.Attr { return schema.Attr{Key: key, Value: schema.String(value)} }
	for _, run := range []string{"baseline", "candidate"} {
		for scenario := range scenarios {
			span := chatSpan(newTraceID(), r.began.Add(-time.Minute))
			span.Attrs = append(span.Attrs, text("eval.run_id", run), text("eval.scenario", fmt.Sprint("case-", scenario)),
				text("eval.metric_name", "correct"), schema.Attr{Key: "eval.passed", Value: schema.Bool(run == "baseline" || scenario%10 > 0)})
			request.AddSpan(&span)
		}
	}
	return post(ingester.otlpHTTP, protobufType)(ctx, bytes.Join(request.Take(), nil))
}

// evals times scores, eval runs, datasets and evaluators, on the day of chat traffic.
func (r *rig) evals(ctx context.Context, api service, database string) error {
	table(fmt.Sprintf("Scores and evaluation, on that day and two eval runs of %d scenarios", scenarios), "Request", "p50", "p95")
	var page struct {
		Traces []struct {
			ID string `json:"trace_id"`
		}
	}
	if err := api.get(ctx, "traces?from=now-1d&limit=1000", &page); err != nil {
		return err
	}
	for _, count := range []int{1, len(page.Traces)} {
		err := timeRow(fmt.Sprintf("Post scores, %d at a time", count), func(run int) error {
			scores := make([]map[string]any, count)
			for i := range scores {
				scores[i] = map[string]any{"trace_id": page.Traces[i].ID, "name": "helpful", "value": run}
			}
			return api.postJSON(ctx, "scores", scores)
		})
		if err != nil {
			return err
		}
	}
	err := api.timeGets(ctx, [][2]string{
		{"Score and pass rate by name", "/api/v1/metrics?metric=score,eval_pass_rate&group_by=score_name"},
		{"Coverage by name", "/api/v1/metrics?metric=eval_coverage&group_by=score_name"},
		{"The list of eval runs", "/api/v1/eval-runs"},
		{"One eval run", "/api/v1/eval-runs/candidate"},
		{"Their comparison", "/api/v1/eval-runs/candidate/compare/baseline"},
		{"Page: that comparison", "/evals/run?id=candidate&baseline=baseline"},
		{"200 test cases of a dataset", "/api/v1/dataset?limit=200"},
		{"The state of evaluators", "/api/v1/evaluators"},
	})
	if err != nil {
		return err
	}
	return r.evaluators(ctx, api, database)
}

func (r *rig) evaluators(ctx context.Context, api service, database string) error {
	table("Rule evaluators, over past traces", "Rule", "Traces", "Traces a second")
	config := filepath.Join(r.scratch, "evaluators.yaml")
	if err := os.WriteFile(config, []byte("evaluators: {rules: [{name: step-limit, max_steps: 5}, {name: pattern, pattern: ina}]}\n"), 0o600); err != nil {
		return err
	}
	from, to := r.began.Add(-2*evaluated), r.began.Add(-evaluated)
	for _, name := range []string{"step-limit", "pattern"} {
		used, err := runToEnd(exec.CommandContext(ctx, filepath.Join(r.scratch, "spanledger"), "evaluators", "run", name,
			"--config", config, "--clickhouse", r.dsn(database), "--from", fmt.Sprint(from.Unix()), "--to", fmt.Sprint(to.Unix())))
		if err != nil {
			return err
		}
		scored, err := api.sum(ctx, fmt.Sprintf("metrics?metric=scores&filter=score_name == %q", name)+between(from, to), "scores")
		if err != nil {
			return err
		}
		row(name, fmt.Sprintf("%.0f", scored), fmt.Sprintf("%.0f", scored/used.wall.Seconds()))
	}
	return nil
}

func (s service) postJSON(ctx context.Context, route string, value any) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url+"/api/v1/"+route, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	_, err = do(request)
	return err
}
