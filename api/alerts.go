package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"spanledger/alerts"
	"spanledger/alerts/notify"
	"spanledger/alerts/rule"
	"spanledger/alerts/state"
	"spanledger/internal/access"
	"spanledger/internal/config"
)

// AlertRoutes serves a manager's rules, alerts, history, deliveries, silences and backtests.
func AlertRoutes(manager *alerts.Manager) Routes {
	h := alertHandlers{manager}
	operation := func(id, method, path, summary string) huma.Operation {
		return huma.Operation{OperationID: id, Method: method, Path: "/alerts" + path, Summary: summary}
	}
	return func(r *Router) {
		Route(r, operation("alerts", http.MethodGet, "", "Pending and firing alerts"), h.alerts)
		Route(r, operation("alert-rules", http.MethodGet, "/rules", "The running rules and their health"), h.rules)
		Route(r, operation("alert-history", http.MethodGet, "/history", "Past notifications"), h.history)
		Route(r, operation("alert-deliveries", http.MethodGet, "/deliveries", "Deliveries to receivers"), h.deliveries)
		Route(r, Needs(access.Read, operation("alert-backtest", http.MethodPost, "/backtest", "When a rule would have fired")), h.backtest)
		Route(r, operation("silences", http.MethodGet, "/silences", "Silences that have not ended"), h.silences)
		add := operation("add-silence", http.MethodPost, "/silences", "Silence alerts for a while")
		add.DefaultStatus = http.StatusCreated
		Route(r, add, h.addSilence)
		Route(r, operation("lift-silence", http.MethodDelete, "/silences/{id}", "End a silence now"), h.liftSilence)
	}
}

type alertHandlers struct {
	manager *alerts.Manager
}

// refused turns the mistakes in a rule, a silence or a cursor into a 400.
func refused(err error) error {
	if mistakes, ok := errors.AsType[rule.Problems](err); ok {
		return problem(http.StatusBadRequest, mistakes.Error())
	}
	return err
}

// AlertPage is the parameters that page through alerts, history and deliveries.
type AlertPage struct {
	Rule   string `query:"rule" doc:"Only this rule's."`
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" default:"200" doc:"The most to return."`
	Cursor string `query:"cursor" doc:"The next_cursor of the page before."`
}

func (p AlertPage) selection(project, status string, within OpenRange) (alerts.Selection, error) {
	scope, err := within.scope(project)
	return alerts.Selection{
		Project: project, Rule: p.Rule, Status: status, From: scope.From, To: scope.To, Cursor: p.Cursor, Limit: p.Limit,
	}, err
}

type alertsInput struct {
	AlertPage
	State string `query:"state" enum:"pending,firing" doc:"Only alerts in this state."`
}

func (h alertHandlers) alerts(ctx context.Context, project string, in *alertsInput) (alerts.AlertList, error) {
	list, err := h.manager.Alerts(ctx, alerts.Selection{Project: project, Rule: in.Rule, Status: in.State, Cursor: in.Cursor, Limit: in.Limit})
	return list, refused(err)
}

func (h alertHandlers) rules(ctx context.Context, project string, _ *struct{}) (alerts.RuleList, error) {
	return h.manager.Rules(ctx, project)
}

type alertHistoryInput struct {
	AlertPage
	OpenRange
	State string `query:"state" enum:"firing,resolved" doc:"Only notifications of this state."`
}

// AlertHistory is the answer of /alerts/history.
type AlertHistory struct {
	History []alerts.Event `json:"history" doc:"Latest first."`
	Next    string         `json:"next_cursor,omitempty"`
}

func (h alertHandlers) history(ctx context.Context, project string, in *alertHistoryInput) (answer AlertHistory, err error) {
	selection, err := in.selection(project, in.State, in.OpenRange)
	if err == nil {
		answer.History, answer.Next, err = h.manager.History(ctx, selection)
	}
	return answer, refused(err)
}

type alertDeliveriesInput struct {
	AlertPage
	OpenRange
	Status string `query:"status" enum:"pending,delivered,failed" doc:"Only deliveries with this status."`
}

// AlertDeliveries is the answer of /alerts/deliveries.
type AlertDeliveries struct {
	Deliveries []notify.Delivery `json:"deliveries" doc:"Latest first."`
	Next       string            `json:"next_cursor,omitempty"`
}

func (h alertHandlers) deliveries(ctx context.Context, project string, in *alertDeliveriesInput) (answer AlertDeliveries, err error) {
	selection, err := in.selection(project, in.Status, in.OpenRange)
	if err == nil {
		answer.Deliveries, answer.Next, err = h.manager.Deliveries(ctx, selection)
	}
	return answer, refused(err)
}

// BacktestRequest is the body of /alerts/backtest.
type BacktestRequest struct {
	Rule rule.Spec `json:"rule" doc:"A rule as in the config file, or only the name of a running one."`
	From string    `json:"from,omitempty" doc:"The start, in any form that metrics take. By default now-7d."`
	To   string    `json:"to,omitempty" doc:"The end. By default now."`
}

func (h alertHandlers) backtest(ctx context.Context, project string, in *struct{ Body BacktestRequest }) (*alerts.Backtest, error) {
	scope, err := Range{From: cmp.Or(in.Body.From, "now-7d"), To: in.Body.To}.scope(project)
	if err != nil {
		return nil, err
	}
	result, err := h.manager.Backtest(ctx, project, in.Body.Rule, scope.From, scope.To)
	return result, refused(err)
}

// SilenceList is the answer of /alerts/silences.
type SilenceList struct {
	Silences []state.Silence `json:"silences"`
}

func (h alertHandlers) silences(ctx context.Context, project string, _ *struct{}) (SilenceList, error) {
	silences, err := h.manager.Silences(ctx, project)
	return SilenceList{silences}, err
}

// SilenceRequest is the body that makes a silence.
type SilenceRequest struct {
	Rule      string            `json:"rule,omitempty" doc:"The rule to silence. By default any."`
	Labels    map[string]string `json:"labels,omitempty" maxProperties:"32" doc:"Labels that an alert must have, with exactly these values."`
	StartsAt  time.Time         `json:"starts_at,omitzero" required:"false" doc:"By default now."`
	EndsAt    time.Time         `json:"ends_at,omitzero" required:"false" doc:"Give this or duration."`
	Duration  string            `json:"duration,omitempty" example:"2h"`
	Comment   string            `json:"comment,omitempty" maxLength:"2000"`
	CreatedBy string            `json:"created_by,omitempty" maxLength:"200"`
}

func (h alertHandlers) addSilence(ctx context.Context, project string, in *struct{ Body SilenceRequest }) (state.Silence, error) {
	asked := in.Body
	s := state.Silence{
		Project: project, Rule: asked.Rule, Labels: asked.Labels, Comment: asked.Comment, CreatedBy: asked.CreatedBy,
		StartsAt: cmp.Or(asked.StartsAt, time.Now()).UTC(), EndsAt: asked.EndsAt.UTC(),
	}
	if asked.EndsAt.IsZero() == (asked.Duration == "") {
		return s, problem(http.StatusBadRequest, "give either ends_at or duration")
	}
	if asked.Duration != "" {
		length, err := config.ParseDuration(asked.Duration)
		if err != nil {
			return s, problem(http.StatusBadRequest, "duration: "+err.Error())
		}
		s.EndsAt = s.StartsAt.Add(length)
	}
	s, err := h.manager.AddSilence(ctx, s)
	return s, refused(err)
}

type silenceInput struct {
	ID string `path:"id" doc:"The silence's id."`
}

func (h alertHandlers) liftSilence(ctx context.Context, project string, in *silenceInput) (*state.Silence, error) {
	lifted, err := h.manager.LiftSilence(ctx, project, in.ID)
	if err == nil && lifted == nil {
		return nil, problem(http.StatusNotFound, "the project has no silence with this id")
	}
	return lifted, err
}
