package alerts

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"spanledger/alerts/rule"
	"spanledger/alerts/state"
	"spanledger/query"
)

const (
	// A backtest aims for about fineTicks evaluations, which is a week of five-minute steps, and refuses maxTicks.
	fineTicks = 2100
	maxTicks  = 100_000
	// maxNotifications is where a backtest stops, and maxEvidence how many times it looks for traces.
	maxNotifications = 2000
	maxEvidence      = 20
)

// Backtest says what a rule would have announced over a past range.
type Backtest struct {
	Rule          string               `json:"rule"`
	From          time.Time            `json:"from"`
	To            time.Time            `json:"to"`
	StepSeconds   float64              `json:"step_seconds" doc:"The time between evaluations."`
	Fired         int                  `json:"fired" doc:"How many of the notifications are firing ones."`
	Notifications []state.Notification `json:"notifications" doc:"Oldest first."`
	Cut           bool                 `json:"cut" doc:"There were too many runs, groups or notifications to cover all."`
}

// replay feeds the past to the same state machines that run live.
type replay struct {
	*Manager
	Backtest
	rule     *rule.Rule
	book     *state.Book
	searches int
}

// Backtest evaluates a rule over a past range of a project, and neither stores nor sends anything. A spec with only a
// name stands for the running rule of that name. Mistakes in the rule or the range are rule.Problems.
func (m *Manager) Backtest(ctx context.Context, project string, spec rule.Spec, from, to time.Time) (*Backtest, error) {
	r, err := m.ruleToTest(project, spec)
	if err != nil {
		return nil, err
	}
	if now := time.Now(); to.After(now) {
		to = now
	}
	if !from.Before(to) || to.Sub(from) > rule.MaxDuration || from.Year() < 2000 {
		return nil, rule.Problems{{Path: "from", Message: "the range must lie in the past, and be at most 366 days long"}}
	}
	p := &replay{Manager: m, rule: r, book: state.NewBook()}
	p.Rule, p.From, p.To, p.Notifications = r.Name, from.UTC(), to.UTC(), []state.Notification{}
	if r.Kind == rule.KindTrace {
		err = p.traces(ctx)
	} else {
		// The replay runs on the windows' ends, which lie the rule's delay before the evaluations.
		p.From, p.To = p.From.Add(-r.Settling), p.To.Add(-r.Settling)
		err = p.metric(ctx)
		p.From, p.To = from.UTC(), to.UTC()
	}
	return &p.Backtest, cmp.Or(err, ctx.Err())
}

func (m *Manager) ruleToTest(project string, spec rule.Spec) (*rule.Rule, error) {
	rules := m.set.Load().rules
	running := slices.IndexFunc(rules, func(r *rule.Rule) bool { return r.Name == spec.Name && r.Project == project })
	var r *rule.Rule
	var problems rule.Problems
	switch {
	case running >= 0 && spec.NameOnly():
		r = rules[running]
	case spec.Name != "" && spec.NameOnly():
		return nil, rule.Problems{{Path: "name", Message: fmt.Sprintf("no rule named %.80q is running in this project", spec.Name)}}
	default:
		spec.Name = cmp.Or(spec.Name, "backtest")
		r, problems = rule.Compile(spec, project)
	}
	if r.Project != project {
		problems.Add("project", "differs from the project of the request")
	}
	if r.Kind == rule.KindLag {
		problems.Add("lag", "past ingestion lag is not recorded, so this rule cannot be backtested")
	}
	return r, problems.Err()
}

// settle records a tick's notifications, and reports whether to go on.
func (p *replay) settle(ctx context.Context, clock state.Clock) bool {
	_, events := p.book.Settle(nil, nil, clock)
	if p.searches < maxEvidence && slices.ContainsFunc(events, func(e state.Event) bool { return e.Entry.State == state.Firing }) {
		p.searches++
		p.attachEvidence(ctx, p.rule, events)
	}
	for _, event := range events {
		if len(p.Notifications) == maxNotifications {
			p.Cut = true
			return false
		}
		p.links.describe(p.rule, event.Entry)
		p.Notifications = append(p.Notifications, state.NewNotification(event.Entry.Alert, clock.Now))
		if event.Entry.State == state.Firing {
			p.Fired++
		}
	}
	return ctx.Err() == nil
}

// within ends the last step with the range, so that nothing is dated, or has waited, beyond it.
func (p *replay) within(at time.Time) time.Time {
	if at.After(p.To) {
		return p.To
	}
	return at
}

// traces shows the rule each run once, as it is now, at the time of its last span.
func (p *replay) traces(ctx context.Context) error {
	request := query.MatchRequest{Project: p.rule.Project, From: p.From, To: p.To, Limit: maxMatches}
	addFilter(&request, p.rule)
	matches, err := p.options.Reader.MatchTraces(ctx, request)
	if err != nil {
		return err
	}
	runs := runsOf(p.rule, 0, request.Fields, matches)
	slices.SortStableFunc(runs, func(a, b state.Run) int { return a.LastEnd.Compare(b.LastEnd) })
	step := max(p.set.Load().Interval, (p.To.Sub(p.From) / maxTicks).Round(time.Second))
	p.StepSeconds, p.Cut = step.Seconds(), len(matches) == maxMatches
	for at := p.From.Truncate(step); at.Before(p.To); {
		at = p.within(at.Add(step))
		due := 0
		for ; due < len(runs) && runs[due].LastEnd.Before(at); due++ {
			runs[due].UpdatedAt = at
		}
		clock := state.Clock{Now: at, Data: at}
		p.book.StepTraces(p.rule, state.TraceStep{Clock: clock, Runs: runs[:due], Linger: lingerIntervals * step, Horizon: at.Add(-time.Minute)})
		if runs = runs[due:]; !p.settle(ctx, clock) {
			break
		}
	}
	return nil
}

// resolution is a step that windows are made of. A percentile cannot be added up, so its windows do not overlap.
func (p *replay) resolution() time.Duration {
	span, best := p.rule.Span, p.rule.Span
	if p.rule.Measure == rule.Rank {
		return span
	}
	length := p.To.Sub(p.rule.WindowStart(p.From))
	for _, seconds := range []time.Duration{1, 10, 30, 60, 120, 300, 600, 900, 1800, 3600} {
		if step := seconds * time.Second; span%step == 0 {
			if best = step; step >= p.set.Load().Interval && length/step <= fineTicks {
				break
			}
		}
	}
	return best
}

// metric slides the rule's window over one series, and refits its baselines whenever they would have moved.
func (p *replay) metric(ctx context.Context) error {
	r, step := p.rule, p.resolution()
	if p.StepSeconds = step.Seconds(); p.To.Sub(p.From)/step > maxTicks {
		return rule.Problems{{Path: "from", Message: fmt.Sprintf("the range holds more than %d of the rule's windows", maxTicks)}}
	}
	first := bucketStart(p.From, step)
	if r.Kind == rule.KindBudget {
		first = r.WindowStart(p.From).Add(p.From.Sub(r.WindowStart(p.From)).Truncate(step))
	}
	series, past, err := p.readSeries(ctx, first, step)
	if err != nil {
		return err
	}
	sums, entering, leaving := newTally(r), series.Rows, series.Rows
	var baselines map[string]groupBaseline
	var fitted time.Time
	for at := first.Add(step); p.covers(at, step); at = at.Add(step) {
		// A period's last step belongs to that period.
		end := at
		if r.Kind == rule.KindBudget {
			end = at.Add(-time.Microsecond)
		}
		for ; len(leaving) > len(entering) && leaving[0].Time.Before(r.WindowStart(end)); leaving = leaving[1:] {
			sums.subtract(leaving[0].Group, series.Value(leaving[0], r.Metric))
		}
		for ; len(entering) > 0 && entering[0].Time.Before(at); entering = entering[1:] {
			sums.add(entering[0].Group, series.Value(entering[0], r.Metric))
		}
		if from, to := baselineRange(r, at); past.result != nil && !to.Equal(fitted) {
			baselines, fitted = fitBaselines(r, past, from, to), to
		}
		now := p.within(at).Add(r.Settling)
		clock := state.Clock{Now: now, Data: now}
		if p.book.StepMetric(r, clock, end, sums.readings(baselines)); !p.settle(ctx, clock) {
			break
		}
	}
	return nil
}

// covers reports whether to evaluate at a time. The range's last step is not whole, and could pass for a fall.
func (p *replay) covers(at time.Time, step time.Duration) bool {
	if p.rule.Measure == rule.Sum && (p.rule.Below != nil || p.rule.Kind == rule.KindBaseline) || p.rule.NoData == rule.NoDataFire {
		return !at.After(p.To)
	}
	return at.Add(-step).Before(p.To)
}

func (p *replay) readSeries(ctx context.Context, first time.Time, step time.Duration) (series *query.MetricsResult, past history, err error) {
	r, reader := p.rule, p.options.Reader
	start := r.WindowStart(first)
	if r.Kind != rule.KindBudget {
		start = start.Add(step)
	}
	request := metricsRequest(start, p.To, r)
	request.Step, request.Location, request.Limit = query.StepOf(step), r.Zone, reader.MaxRows()
	if series, err = reader.Metrics(ctx, request); err != nil {
		return nil, past, err
	}
	if p.Cut = series.Cut; r.Kind != rule.KindBaseline {
		return series, past, nil
	}
	from, _ := baselineRange(r, first)
	if past, err = readHistory(ctx, reader, baselineRequest(reader, from, p.To, r)); err == nil {
		p.Cut = p.Cut || past.result.Cut
	}
	return series, past, err
}
