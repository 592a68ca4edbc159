package main

import (
	"context"
	"errors"
	"net/http"
	"time"

	"spanledger/internal/workload"
)

// traces times search, sessions, diff and the pages on a day of chat traffic. Detail is partitioned by day, so the
// other days of a store would not be read.
func (r *rig) traces(ctx context.Context) error {
	const database, day = "spanledger_day", 24 * time.Hour
	plan := workload.Plan{Shape: workload.Chat, Seed: r.Seed, Spans: r.History / wholeHistory / 30, Start: r.began.Add(-day)}
	plan.Rate = float64(plan.Spans) / day.Seconds()
	coding := workload.Plan{Shape: workload.Coding, Seed: r.Seed + 1, Spans: 150, Start: r.began.Add(-time.Hour)}
	giant := workload.Plan{Shape: workload.Metadata, Seed: r.Seed + 2, Spans: 1, Start: r.began.Add(-5 * time.Hour)}
	giant.MinSteps, giant.MaxSteps = 5000, 5000
	if err := errors.Join(r.drop(ctx, database), r.loadPlans(ctx, database, plan, coding, giant)); err != nil {
		return err
	}
	api, err := r.start(ctx, "api", database, nil)
	if err != nil {
		return err
	}
	defer api.Kill()
	var longest struct {
		Traces []struct {
			ID      string `json:"trace_id"`
			Session string `json:"session_id"`
		}
	}
	if err := api.get(ctx, "traces?order=-steps&limit=3", &longest); err != nil {
		return err
	}
	huge, first, second := longest.Traces[0].ID, longest.Traces[1].ID, longest.Traces[2].ID

	table("Search, runs and pages, on a day of "+thousands(float64(plan.Spans))+" chat spans", "Request", "p50", "p95")
	err = api.timeGets(ctx, [][2]string{
		{"Text search, no match", "/api/v1/traces?from=now-1d&q=Nowhere+To+Be+Found"},
		{"Text search in another script, no match", "/api/v1/traces?from=now-1d&q=%D0%9F%D1%80%D0%B8%D0%B2%D0%B5%D1%82"},
		{"Text search, many matches", "/api/v1/traces?from=now-1d&q=write+to"},
		{"Search by a span's attribute", "/api/v1/traces?from=now-1d&filter=span[%22error.type%22]==%22timeout%22"},
		{"A page of sessions", "/api/v1/sessions?from=now-1d"},
		{"One session", "/api/v1/sessions/" + longest.Traces[1].Session},
		{"A coding run's conversation", "/api/v1/traces/" + first + "?tree=conversation"},
		{"Its export", "/api/v1/traces/" + first + "/export"},
		{"The diff of two coding runs", "/api/v1/traces/" + first + "/diff/" + second},
		{"A trace of 10,000 spans", "/api/v1/traces/" + huge},
		{"Page: that trace", "/traces/" + huge},
		{"Page: a coding run", "/traces/" + first},
		{"Page: overview", "/"},
	})
	if err != nil {
		return err
	}
	return errors.Join(r.evals(ctx, api, database), r.drop(ctx, database))
}

// timeGets prints a row for each name and path.
func (s service) timeGets(ctx context.Context, requests [][2]string) error {
	for _, request := range requests {
		err := timeRow(request[0], func(int) error {
			get, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url+request[1], nil)
			if err == nil {
				_, err = do(get)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *rig) loadPlans(ctx context.Context, database string, plans ...workload.Plan) error {
	ingester, err := r.start(ctx, "ingester", database, nil)
	if err != nil {
		return err
	}
	defer ingester.Kill()
	for _, plan := range plans {
		if _, err := send(ctx, plan, post(ingester.otlpHTTP, protobufType)); err != nil {
			return err
		}
	}
	return errors.Join(r.loadEvalRuns(ctx, ingester), ingester.Stop(), r.rollUp(ctx, database), r.awaitMerges(ctx))
}
