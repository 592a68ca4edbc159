package alerts

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"spanledger/alerts/notify"
	"spanledger/alerts/rule"
	"spanledger/alerts/state"
	"spanledger/internal/access"
	"spanledger/query"
	"spanledger/schema"
)

// staleIntervals is how many evaluations may be missed, besides a handover, before answers say so.
const staleIntervals = 3

// Freshness says how current the state of alerts is.
type Freshness struct {
	EvaluatedAt time.Time `json:"evaluated_at,omitzero" doc:"The last evaluation, by any replica."`
	DataAsOf    time.Time `json:"data_as_of,omitzero" doc:"Where the windows of that evaluation ended: how far ingestion had got."`
	Stale       bool      `json:"stale" doc:"Evaluations are being missed, so no alert does not mean no problem."`
}

func (m *Manager) freshness(c checkpoint, project string) Freshness {
	patience := staleIntervals*m.set.Load().Interval + m.lease.TTL()
	return Freshness{EvaluatedAt: c.At, DataAsOf: c.Data[project], Stale: time.Since(c.At) > patience}
}

// ActiveAlert is a pending or firing alert.
type ActiveAlert struct {
	state.Alert
	Silenced bool `json:"silenced"`
}

// AlertList is the current state of alerts.
type AlertList struct {
	Alerts []ActiveAlert `json:"alerts" doc:"Latest first."`
	Next   string        `json:"next_cursor,omitempty"`
	Freshness
}

// Selection picks a page of alerts, events or deliveries. Project and Limit are required.
type Selection struct {
	Project, Rule, Status string
	From, To              time.Time
	// Cursor comes from the page before.
	Cursor string
	Limit  int
}

// page reads the selected records, and the cursor of the next page if there is one. Position gives the time and the
// id that a record is stored under.
func page[T any](ctx context.Context, j journal, kind schema.AlertRecordKind, s Selection, position func(T) (time.Time, string)) ([]T, string, error) {
	request := query.AlertRecordsRequest{Kind: kind, Project: s.Project, Rule: s.Rule, From: s.From, To: s.To, Limit: s.Limit + 1}
	if s.Status != "" {
		request.Statuses = strings.Split(s.Status, ",")
	}
	if s.Cursor != "" {
		millis, id, _ := strings.Cut(s.Cursor, "-")
		n, err := strconv.ParseInt(millis, 10, 48)
		if err != nil || id == "" {
			return nil, "", rule.Problems{{Path: "cursor", Message: "it is not the next_cursor of an earlier answer"}}
		}
		request.AfterTime, request.AfterID = time.UnixMilli(n), id
	}
	found, err := read[T](ctx, j, request)
	if len(found) <= s.Limit {
		return found, "", err
	}
	at, id := position(found[s.Limit-1])
	return found[:s.Limit], strconv.FormatInt(at.UnixMilli(), 10) + "-" + id, nil
}

// Alerts lists the pending and firing alerts.
func (m *Manager) Alerts(ctx context.Context, s Selection) (list AlertList, err error) {
	if s.Status == "" {
		s.Status = string(state.Pending + "," + state.Firing)
	}
	entries, next, err := page(ctx, m.journal, schema.AlertRecordAlert, s, func(e state.Entry) (time.Time, string) { return e.StartedAt, e.AlertID })
	if err != nil {
		return list, err
	}
	silences, err := m.Silences(ctx, s.Project)
	if err != nil {
		return list, err
	}
	list.Alerts, list.Next = make([]ActiveAlert, len(entries)), next
	for i, e := range entries {
		list.Alerts[i] = ActiveAlert{e.Alert, silences.Mute(&e.Alert, time.Now()) || e.Storm != nil && e.Storm.Muted}
	}
	last, err := m.journal.checkpoint(ctx)
	list.Freshness = m.freshness(last, s.Project)
	return list, err
}

// History lists notifications, latest first.
func (m *Manager) History(ctx context.Context, s Selection) (events []Event, next string, err error) {
	return page(ctx, m.journal, schema.AlertRecordEvent, s, func(e Event) (time.Time, string) { return e.Timestamp, e.ID })
}

// Deliveries lists deliveries, latest first.
func (m *Manager) Deliveries(ctx context.Context, s Selection) (deliveries []notify.Delivery, next string, err error) {
	return page(ctx, m.journal, schema.AlertRecordDelivery, s, func(d notify.Delivery) (time.Time, string) { return d.Notification.Timestamp, d.Key() })
}

// RuleStatus is a running rule, with its defaults filled in, and how its last evaluation went.
type RuleStatus struct {
	rule.Spec
	Kind    rule.Kind `json:"kind"`
	Builtin bool      `json:"builtin" doc:"The rule is from the default pack."`
	Health  string    `json:"health" doc:"ok, failing, or unknown before the first evaluation and while evaluations are stale."`
	Error   string    `json:"error,omitempty"`
	Warning string    `json:"warning,omitempty" doc:"The rule ran, but not on everything."`
}

// RuleList is the rules that this replica has loaded.
type RuleList struct {
	Rules       []RuleStatus `json:"rules"`
	ConfigError string       `json:"config_error,omitempty" doc:"The mistakes in the config file, while older rules are running."`
	Freshness
}

// Rules lists a project's rules.
func (m *Manager) Rules(ctx context.Context, project string) (RuleList, error) {
	last, err := m.journal.checkpoint(ctx)
	list := RuleList{Rules: []RuleStatus{}, Freshness: m.freshness(last, project)}
	if mistakes := m.reloadErr.Load(); mistakes != nil {
		list.ConfigError = *mistakes
		if access.Confined(ctx) {
			list.ConfigError = "the server's log lists the mistakes, since they may concern other projects"
		}
	}
	for _, r := range m.set.Load().rules {
		progress, evaluated := last.Rules[r.Name]
		status := RuleStatus{Spec: r.Spec, Kind: r.Kind, Builtin: r.Builtin, Health: "ok", Error: progress.Error, Warning: progress.Warning}
		if progress.Error != "" {
			status.Health = "failing"
		} else if !evaluated || list.Stale {
			status.Health = "unknown"
		}
		if r.Project == project {
			list.Rules = append(list.Rules, status)
		}
	}
	return list, err
}

// Silences lists a project's silences that have not ended.
func (m *Manager) Silences(ctx context.Context, project string) (state.Silences, error) {
	return m.journal.silences(ctx, project, time.Now())
}

// AddSilence stores a silence and returns it with its id. Its mistakes are rule.Problems.
func (m *Manager) AddSilence(ctx context.Context, s state.Silence) (state.Silence, error) {
	var problems rule.Problems
	if s.Rule == "" && len(s.Labels) == 0 {
		problems.Add("", "a silence needs a rule or labels to match")
	}
	if s.Rule != "" {
		names := []string{rule.NameRuleFailing}
		for _, r := range m.set.Load().rules {
			if r.Project == s.Project {
				names = append(names, r.Name)
			}
		}
		checkNames(&problems, "rule", "rule", []string{s.Rule}, names)
	}
	m.checkLabelNames(&problems, s)
	if !s.EndsAt.After(latest(s.StartsAt, time.Now())) || time.Until(s.EndsAt) > rule.MaxDuration {
		problems.Add("ends_at", "must be after starts_at, and within the next 366 days")
	}
	if len(problems) > 0 {
		return s, problems
	}
	s.ID = strings.ToLower(rand.Text())
	return s, m.journal.write(ctx, m.journal.silenceItem(s, statusSet))
}

// checkLabelNames refuses a label that no alert can have, since its silence would mute nothing.
func (m *Manager) checkLabelNames(problems *rule.Problems, s state.Silence) {
	known := append(schema.DimensionNames(schema.Dimensions), "trace_id", "storm", "rule", state.LabelLoopingTool)
	for _, r := range m.set.Load().rules {
		if r.Project == s.Project {
			known = append(slices.AppendSeq(known, maps.Keys(r.Labels)), r.GroupBy...)
		}
	}
	names := slices.Sorted(maps.Keys(s.Labels))
	for _, name := range names {
		if d, ok := schema.FindDimension(name); ok {
			known = append(known, d.Name)
		}
	}
	checkNames(problems, "labels", "label", names, known)
}

// LiftSilence ends a silence now, and returns nil if the project has none with that id.
func (m *Manager) LiftSilence(ctx context.Context, project, id string) (*state.Silence, error) {
	found, err := read[state.Silence](ctx, m.journal, query.AlertRecordsRequest{Kind: schema.AlertRecordSilence, Project: project, ID: id})
	if len(found) == 0 || id == "" {
		return nil, err
	}
	return &found[0], m.journal.write(ctx, m.journal.silenceItem(found[0], statusLifted))
}
