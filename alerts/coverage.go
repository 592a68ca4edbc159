package alerts

import (
	"context"
	"slices"

	"spanledger/alerts/rule"
	"spanledger/query"
	"spanledger/schema"
)

// A window's runs are young, and a baseline's have had days to be scored. So a fall in coverage is judged against the
// part of the baseline whose scores came as soon as the window's must.

// leastPrompt is the share of a score that must come in time for its coverage to be judged. Below it, a window
// can rightly have next to none.
const leastPrompt = 0.5

const agentName, scoreName = "agent", "score_name"

// history is the answer to a request, and what a baseline of coverage needs beside it.
type history struct {
	result *query.MetricsResult
	delays []query.ScoreDelays
}

func readHistory(ctx context.Context, reader *query.Reader, request query.MetricsRequest) (past history, err error) {
	if past.result, err = reader.Metrics(ctx, request); err != nil {
		return past, err
	}
	series := request.Step != query.Step{} && len(past.result.Rows) > 0
	if series && slices.Contains(request.Metrics, schema.CoverageMeasure) && slices.Contains(request.GroupBy, scoreName) {
		past.delays, err = reader.ScoreDelays(ctx, query.Scope{Project: request.Project, From: request.From, To: request.To})
	}
	return past, err
}

// promptShare is the share of a group's past value that its window can be expected to reach.
func (h history) promptShare(r *rule.Rule, group []string) float64 {
	if r.Metric != schema.CoverageMeasure || r.Change != rule.ChangeFall {
		return 1
	}
	is := func(dimension, value string) bool {
		i := slices.Index(r.GroupBy, dimension)
		return i < 0 || group[i] == value
	}
	// Nine in ten of the window's runs are at least this old.
	age := max(r.Settling, r.Span/10)
	var prompt, all float64
	for _, d := range h.delays {
		if is(scoreName, d.Name) && is(agentName, d.Agent) {
			prompt, all = prompt+float64(d.Scores)*d.Within(age), all+float64(d.Scores)
		}
	}
	if all == 0 {
		return 1
	}
	return prompt / all
}
