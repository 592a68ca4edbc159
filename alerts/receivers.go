package alerts

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"spanledger/alerts/notify"
	"spanledger/alerts/state"
	"spanledger/internal/suggest"
	"spanledger/schema"
)

// TestReceiver sends a made-up alert to the named receiver, and then its resolution, each in one attempt.
func (c Config) TestReceiver(ctx context.Context, name, publicURL string) error {
	var names []string
	for _, receiver := range c.Receivers {
		names = append(names, receiver.Name)
	}
	i := slices.Index(names, name)
	if i < 0 {
		return fmt.Errorf("there is no receiver %q%s", name, suggest.Hint(name, names))
	}
	return sendTest(ctx, c.Receivers[i], links{publicURL})
}

func sendTest(ctx context.Context, receiver notify.Config, l links) error {
	now := time.Now().UTC()
	alert := state.Alert{
		AlertID: rand.Text(), Project: schema.DefaultProject, Rule: "test-receiver", Severity: "info",
		State: state.Firing, Reason: state.Breached, StartedAt: now, Labels: map[string]string{"test": "true"},
		Summary: "This is a test, and needs no action", Metric: "tests", Value: new(1.0), Op: ">",
		URL: l.rules(schema.DefaultProject),
	}
	if err := receiver.Send(ctx, state.NewNotification(alert, now)); err != nil {
		return fmt.Errorf("send the test alert: %w", err)
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(notify.DefaultPacing().Slack):
	}
	alert.State, alert.Reason, alert.ResolvedAt = state.Resolved, state.Recovered, time.Now().UTC()
	if err := receiver.Send(ctx, state.NewNotification(alert, alert.ResolvedAt)); err != nil {
		return fmt.Errorf("resolve the test alert: %w", err)
	}
	return nil
}
