package query

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"spanledger/evals/runs"
	"spanledger/schema"
)

// ErrNoEvalRun says that no trace has an eval run's id.
var ErrNoEvalRun = errors.New("no trace has the eval run id")

// The sizes of a page of eval runs.
const (
	defaultEvalRuns = 20
	maxEvalRuns     = 200
)

// EvalRun is a run, with what tells whether more of it may be on its way.
type EvalRun struct {
	runs.Run
	ReadAt    time.Time `json:"read_at" doc:"When the server began to read it."`
	Watermark time.Time `json:"watermark,omitzero" doc:"All that arrived before this time is in the answer."`
	Lag       int64     `json:"lag_records" doc:"Kafka records of the project that were not yet stored."`

	traces []runs.Trace
}

// EvalRun reads a whole run, whenever it ran, or returns an error that wraps ErrNoEvalRun. If scores names any, all
// others are ignored.
func (r *Reader) EvalRun(ctx context.Context, project, id string, scores []string) (*EvalRun, error) {
	readAt := time.Now().UTC()
	// Progress is read first, so that the traces are at least as complete as it says.
	progress, err := r.Progress(ctx, project)
	if err != nil {
		return nil, err
	}
	stored := r.redact(id)
	traces, err := r.evalTraces(ctx, project, []string{stored})
	switch {
	case err != nil:
		return nil, err
	case len(traces[stored]) == 0:
		return nil, fmt.Errorf("%w %.200q", ErrNoEvalRun, id)
	case len(traces[stored]) > r.config.MaxRows:
		return nil, &LimitError{"max_rows", fmt.Sprintf("the eval run %.200q has more than %d traces", id, r.config.MaxRows)}
	}
	return &EvalRun{runs.Summarize(stored, traces[stored], scores), readAt, progress.Watermark, progress.Lag, traces[stored]}, nil
}

// evalTraces reads the traces of some runs, and at most one more of each than an answer may have. The indexes on
// eval_run_id find every row that ever had one of the ids, and FINAL then reads only those keys.
func (r *Reader) evalTraces(ctx context.Context, project string, ids []string) (map[string][]runs.Trace, error) {
	var args params
	var updated time.Time
	own := selected{"t.updated_at", &updated}
	sql := append(new(summaryRow).fields(), own).sql() + fromRowsWith(project, "eval_run_id", ids, &args) +
		fmt.Sprintf(" LIMIT %d BY t.eval_run_id", r.config.MaxRows+1)
	traces := map[string][]runs.Trace{}
	err := r.each(ctx, sql, &args, func(rows driver.Rows) error {
		var s summaryRow
		err := s.scan(rows, own)
		traces[string(s.EvalRunID)] = append(traces[string(s.EvalRunID)], runs.Trace{
			ID: s.TraceID, Scenario: s.Attributes[schema.ScenarioAttr], Start: s.Start, UpdatedAt: updated, Duration: s.End.Sub(s.Start),
			Running: s.Running, Failed: s.Failed, ErrorType: string(s.ErrorType), Spans: s.Spans, Steps: s.Steps,
			Cost: s.cost, UncostedCalls: s.UnpricedCalls + s.CallsWithoutUsage, Scores: s.Scores,
		})
		return err
	})
	return traces, err
}

// EvalRunsRequest asks for a page of eval runs, the one with the latest trace first.
type EvalRunsRequest struct {
	Project string
	// Limit is 20 if zero.
	Limit  int
	Cursor string
}

// ListedEvalRun is a run in a list.
type ListedEvalRun struct {
	runs.RunTotals
	Cut bool `json:"cut" doc:"The run has more traces than query.max_rows, and these figures cover only some."`
}

// EvalRunPage answers an EvalRunsRequest.
type EvalRunPage struct {
	Runs       []ListedEvalRun `json:"eval_runs"`
	NextCursor OptionalText    `json:"next_cursor" doc:"Pass it as cursor for the next page. It is null on the last."`
}

// evalRunKey is a run's place in the list.
type evalRunKey struct {
	latest, traces int64
	id             string
}

// EvalRuns lists eval runs. A page of large ones is shorter, so that it reads no more traces than one run may have.
func (r *Reader) EvalRuns(ctx context.Context, req EvalRunsRequest) (*EvalRunPage, error) {
	if req.Limit = cmp.Or(req.Limit, defaultEvalRuns); req.Limit < 0 || req.Limit > maxEvalRuns {
		return nil, badParam("limit", "a page holds from 1 to %d eval runs", maxEvalRuns)
	}
	keys, err := r.findEvalRuns(ctx, req)
	if err != nil {
		return nil, err
	}
	page, ids, size := &EvalRunPage{Runs: []ListedEvalRun{}}, []string{}, int64(0)
	for i, key := range keys {
		if size += key.traces; i == req.Limit || i > 0 && size > int64(r.config.MaxRows) {
			page.NextCursor = OptionalText(base64.RawURLEncoding.EncodeToString(fmt.Append(nil, keys[i-1].latest, " ", keys[i-1].id)))
			break
		}
		ids = append(ids, key.id)
	}
	if len(ids) == 0 {
		return page, nil
	}
	traces, err := r.evalTraces(ctx, req.Project, ids)
	for _, id := range slices.DeleteFunc(ids, func(id string) bool { return len(traces[id]) == 0 }) {
		page.Runs = append(page.Runs, ListedEvalRun{runs.Summarize(id, traces[id], nil).Totals, len(traces[id]) > r.config.MaxRows})
	}
	return page, err
}

// findEvalRuns also sees replaced rows, which can only add runs that turn out to have no traces.
func (r *Reader) findEvalRuns(ctx context.Context, req EvalRunsRequest) ([]evalRunKey, error) {
	var args params
	latest, beyond := micros("max(start)"), "1"
	if req.Cursor != "" {
		decoded, undecodable := base64.RawURLEncoding.DecodeString(req.Cursor)
		number, id, _ := strings.Cut(string(decoded), " ")
		at, err := strconv.ParseInt(number, 10, 64)
		if err != nil || undecodable != nil {
			return nil, badParam("cursor", "it is not the next_cursor of an earlier page")
		}
		beyond = fmt.Sprintf("(%s, eval_run_id) < (%s, %s)", latest, args.bind("Int64", at), args.text(id))
	}
	from := fmt.Sprintf("FROM traces WHERE project = %s AND eval_run_id != ''\nGROUP BY eval_run_id HAVING %s ORDER BY %s DESC, eval_run_id DESC LIMIT %d",
		args.text(req.Project), beyond, latest, req.Limit+1)
	return selectAll(ctx, r, func(k *evalRunKey) selection {
		return selection{{latest, &k.latest}, intField("count()", &k.traces), {"eval_run_id", &k.id}}
	}, from, &args)
}
