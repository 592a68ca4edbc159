package web

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"spanledger/alerts"
	"spanledger/alerts/state"
)

const (
	alertsPerPage = 50
	// labelField leads the name of each form field that is a label to match.
	labelField = "label."
)

// alertRow is an alert, open or from the history.
type alertRow struct {
	links
	state.Alert
	At             time.Time
	Silenced, Past bool
}

// Cause leads where the alert's notification does, on this host whatever the public address is.
func (a alertRow) Cause() string {
	if address, err := url.Parse(a.URL); err == nil {
		if i := strings.LastIndex(address.Path, "/traces"); i >= 0 {
			return a.address(address.Path[i+1:], address.Query(), nil)
		}
	}
	return a.To("alerts") + "#rules"
}

type alertsView struct {
	links
	Open, History         []alertRow
	MoreOpen, MoreHistory string
	Silences              state.Silences
	alerts.RuleList
}

func (s *site) openAlerts(r request, limit int, cursor string) (rows []alertRow, list alerts.AlertList, err error) {
	list, err = s.Alerts.Alerts(r.Context(), alerts.Selection{Project: r.Project, Limit: limit, Cursor: cursor})
	for _, open := range list.Alerts {
		rows = append(rows, alertRow{r.links, open.Alert, open.StartedAt, open.Silenced, false})
	}
	return rows, list, err
}

func (s *site) pastAlerts(r request, which alerts.Selection) (rows []alertRow, next string, err error) {
	which.Project = r.Project
	events, next, err := s.Alerts.History(r.Context(), which)
	for _, event := range events {
		rows = append(rows, alertRow{r.links, event.Alert, event.Timestamp, event.Silenced, true})
	}
	return rows, next, err
}

func (s *site) alerts(r request) (page, error) {
	view := &alertsView{links: r.links}
	var reads errgroup.Group
	reads.Go(func() error {
		rows, list, err := s.openAlerts(r, alertsPerPage, r.param("open"))
		view.Open, view.MoreOpen = rows, list.Next
		return err
	})
	reads.Go(func() (err error) {
		view.History, view.MoreHistory, err = s.pastAlerts(r, alerts.Selection{Limit: alertsPerPage, Cursor: r.param("history")})
		return err
	})
	reads.Go(func() (err error) {
		view.Silences, err = s.Alerts.Silences(r.Context(), r.Project)
		return err
	})
	reads.Go(func() (err error) {
		view.RuleList, err = s.Alerts.Rules(r.Context(), r.Project)
		return err
	})
	return page{template: "alerts", Title: "Alerts", Section: "alerts", View: view}, reads.Wait()
}

func (s *site) addSilence(r request) (page, error) {
	formErr := r.ParseForm()
	length, lengthErr := time.ParseDuration(r.PostForm.Get("for"))
	if err := cmp.Or(formErr, lengthErr); err != nil {
		return page{}, &problem{http.StatusBadRequest, "The form cannot be read", err.Error()}
	}
	silence := state.Silence{
		Project: r.Project, Rule: r.PostForm.Get("rule"), Comment: r.PostForm.Get("comment"),
		StartsAt: r.now, EndsAt: r.now.Add(length), Labels: map[string]string{},
	}
	for field, values := range r.PostForm {
		if name, ok := strings.CutPrefix(field, labelField); ok {
			silence.Labels[name] = values[0]
		}
	}
	_, err := s.Alerts.AddSilence(r.Context(), silence)
	return page{redirect: r.To("alerts")}, err
}

// liftSilence does not mind a silence that is gone already.
func (s *site) liftSilence(r request) (page, error) {
	_, err := s.Alerts.LiftSilence(r.Context(), r.Project, r.PathValue("id"))
	return page{redirect: r.To("alerts")}, err
}
