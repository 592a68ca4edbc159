package query

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"spanledger/schema"
)

// ErrNoSession says that no trace has a session id.
var ErrNoSession = errors.New("no agent run has this session id")

// SessionSummary is the sum of all the traces of a session, whenever they ran.
type SessionSummary struct {
	SessionID  string    `json:"session_id"`
	Start      time.Time `json:"start"`
	End        time.Time `json:"end"`
	DurationMS float64   `json:"duration_ms" doc:"From the first start to the last end, pauses included."`
	UserIDs    []string  `json:"user_ids"`
	Agents     []string  `json:"agents"`
	Findings   []string  `json:"findings" doc:"The types of finding that any of its traces has."`

	Traces        int64 `json:"traces"`
	ErrorTraces   int64 `json:"error_traces"`
	FailedTraces  int64 `json:"failed_traces"`
	RunningTraces int64 `json:"running_traces"`
	Spans         int64 `json:"spans"`
	LLMCalls      int64 `json:"llm_calls"`
	LLMErrors     int64 `json:"llm_errors"`
	Steps         int64 `json:"steps"`
	Spend
	ToolCalls         int64 `json:"tool_calls"`
	ToolErrors        int64 `json:"tool_errors"`
	GuardrailChecks   int64 `json:"guardrail_checks"`
	GuardrailTriggers int64 `json:"guardrail_triggers"`

	// withEvals says that the sums take in evaluation runs.
	withEvals bool
}

// maxSessionNames bounds the users and agents that a session lists.
const maxSessionNames = 100

func (s *SessionSummary) fields() selection {
	distinct := func(values string, into *[]string) selected {
		return selected{fmt.Sprintf("arraySlice(arraySort(arrayFilter(name -> name != '', %s)), 1, %d)", values, maxSessionNames), into}
	}
	sum := func(column string, into *int64) selected { return intField("sum(toUInt64(t."+column+"))", into) }
	return selection{
		{"t.session_id", &s.SessionID}, {"min(t.start)", &s.Start}, {"max(t.last_end)", &s.End},
		distinct("groupUniqArray(t.user_id)", &s.UserIDs), distinct("groupUniqArray(t.agent)", &s.Agents),
		distinct("groupUniqArrayArray(t.findings)", &s.Findings),
		intField("count()", &s.Traces), sum("error", &s.ErrorTraces), sum("failed", &s.FailedTraces), sum("running", &s.RunningTraces),
		sum("spans", &s.Spans), sum("llm_calls", &s.LLMCalls), sum("llm_errors", &s.LLMErrors), sum("steps", &s.Steps),
		sum("input_tokens", &s.InputTokens), sum("output_tokens", &s.OutputTokens), sum("reasoning_tokens", &s.ReasoningTokens),
		sum("cache_read_tokens", &s.CacheReadTokens), sum("cache_write_tokens", &s.CacheWriteTokens), sum("cost_nanos", (*int64)(&s.cost)),
		sum("unpriced_calls", &s.UnpricedCalls), sum("calls_without_usage", &s.CallsWithoutUsage),
		sum("tool_calls", &s.ToolCalls), sum("tool_errors", &s.ToolErrors),
		sum("guardrail_checks", &s.GuardrailChecks), sum("guardrail_triggers", &s.GuardrailTriggers),
	}
}

// SessionsRequest asks for a page of the sessions that have a trace which started within a range and meets a filter.
type SessionsRequest struct {
	Scope
	Filter string
	// Limit is DefaultPageSize if zero.
	Limit  int
	Cursor string
	// IncludeEvals takes in the traces of evaluation runs, as a filter on one of their fields does.
	IncludeEvals bool
}

// SessionPage answers a SessionsRequest.
type SessionPage struct {
	Sessions   []SessionSummary `json:"sessions" doc:"The session with the latest such trace comes first."`
	NextCursor OptionalText     `json:"next_cursor" doc:"Pass it as cursor for the next page. It is null on the last."`
}

// sessionKey is a session, and its latest trace.
type sessionKey struct {
	id     string
	latest traceKey
}

// Sessions lists sessions. The range and the filter choose them, and never narrow their totals.
func (r *Reader) Sessions(ctx context.Context, req SessionsRequest) (*SessionPage, error) {
	search, err := TracesRequest{Scope: req.Scope, Filter: req.Filter, Limit: req.Limit, Cursor: req.Cursor, IncludeEvals: req.IncludeEvals}.check()
	if err != nil {
		return nil, err
	}
	var keys []sessionKey
	// Each try reaches further back, and still up to the end, so that a session has the same latest trace in all.
	for _, slice := range search.slices(time.Now()) {
		if keys, err = r.findSessions(ctx, search, Scope{search.Project, slice.From, search.To}); err != nil {
			return nil, err
		}
		if len(keys) > search.Limit {
			break
		}
	}
	page := &SessionPage{}
	keys, more := firstOf(keys, search.Limit)
	if more {
		page.NextCursor = OptionalText(search.cursorAt(keys[len(keys)-1].latest))
	}
	ids := make([]string, len(keys))
	for i, key := range keys {
		ids[i] = key.id
	}
	page.Sessions, err = r.sessionSummaries(ctx, search.Project, ids, req.IncludeEvals)
	return page, err
}

func (r *Reader) findSessions(ctx context.Context, s traceSearch, scope Scope) ([]sessionKey, error) {
	var args params
	filter, err := r.traceFilter(s.Filter, &args)
	if err != nil {
		return nil, err
	}
	w, latest, beyond := scope.window(&args), "max(("+s.rankSQL+", t.trace_id))", "1"
	if s.after != nil {
		beyond = fmt.Sprintf("%s < (%s, %s)", latest, args.bind("Int64", s.after.Rank), args.traceID(s.after.TraceID))
	}
	where := allOf([]string{w.traces(schema.GrainTrace), w.holds(schema.GrainTrace.MicrosSQL()), "t.session_id != ''", evalsSQL(s.IncludeEvals), filter})
	from := fmt.Sprintf("FROM traces AS t FINAL WHERE %s\nGROUP BY t.session_id HAVING %s ORDER BY %s DESC LIMIT %d", where, beyond, latest, s.Limit+1)
	return selectAll(ctx, r, func(k *sessionKey) selection {
		return selection{{"t.session_id", &k.id}, {latest + ".1", &k.latest.rank}, {"lower(hex(" + latest + ".2))", &k.latest.hexID}}
	}, from, &args)
}

// sessionSummaries sums the given sessions, in their order. Unless they are wanted, evaluation runs count only in a
// session that has nothing else.
func (r *Reader) sessionSummaries(ctx context.Context, project string, ids []string, withEvals bool) ([]SessionSummary, error) {
	sessions, err := r.sumSessions(ctx, project, ids, withEvals)
	if err == nil && !withEvals {
		var others []SessionSummary
		others, err = r.sumSessions(ctx, project, keep(ids, func(id string) bool {
			return !slices.ContainsFunc(sessions, func(s SessionSummary) bool { return s.SessionID == id })
		}), true)
		sessions = append(sessions, others...)
	}
	slices.SortFunc(sessions, func(a, b SessionSummary) int { return slices.Index(ids, a.SessionID) - slices.Index(ids, b.SessionID) })
	return sessions, err
}

func (r *Reader) sumSessions(ctx context.Context, project string, ids []string, withEvals bool) ([]SessionSummary, error) {
	if len(ids) == 0 {
		return []SessionSummary{}, nil
	}
	var args params
	from := fromRowsWith(project, "session_id", ids, &args) + " AND " + evalsSQL(withEvals) + " GROUP BY t.session_id"
	sessions, err := selectAll(ctx, r, (*SessionSummary).fields, from, &args)
	for i := range sessions {
		sessions[i].DurationMS = milliseconds(sessions[i].End.Sub(sessions[i].Start))
		sessions[i].derive()
		sessions[i].withEvals = withEvals
	}
	return sessions, err
}

// SessionRequest asks for one session, and a page of its traces.
type SessionRequest struct {
	Project, ID string
	// Limit is DefaultPageSize if zero.
	Limit  int
	Cursor string
}

// Session is a session's totals, and a page of its traces from the first on.
type Session struct {
	Totals SessionSummary `json:"totals" doc:"Of the whole session, and not of this page."`
	TracePage
}

// Session reads one session, or returns ErrNoSession.
func (r *Reader) Session(ctx context.Context, req SessionRequest) (*Session, error) {
	if req.ID == "" {
		return nil, ErrNoSession
	}
	found, err := r.sessionSummaries(ctx, req.Project, []string{r.redact(req.ID)}, false)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, ErrNoSession
	}
	totals := found[0]
	page, err := r.Traces(ctx, TracesRequest{
		Scope:  Scope{req.Project, totals.Start, totals.End.Add(time.Microsecond)},
		Filter: "session_id == " + strconv.Quote(req.ID), Order: "start", Limit: req.Limit, Cursor: req.Cursor, IncludeEvals: totals.withEvals,
	})
	if err != nil {
		return nil, err
	}
	return &Session{totals, *page}, nil
}
