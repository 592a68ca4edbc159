// Package state holds the life cycles of alerts. It is pure: callers bring the time and the measurements, and take
// away what changed and what to tell.
package state

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"
)

// Status is where an alert is in its life.
type Status string

// The statuses of an alert.
const (
	// OK is a group that is remembered only so that its absence can be noticed.
	OK       Status = "ok"
	Pending  Status = "pending"
	Firing   Status = "firing"
	Resolved Status = "resolved"
)

// Reason says why an alert took its status, or was announced again.
type Reason string

// The reasons.
const (
	Breached    Reason = "breached"
	NoData      Reason = "no_data"
	CostDoubled Reason = "cost_doubled"
	StormGrew   Reason = "storm_grew"
	Resumed     Reason = "resumed"
	// StillFiring tells a receiver that has not heard of the alert: a silence ended, or the receiver is new.
	StillFiring Reason = "still_firing"
	Recovered   Reason = "recovered"
	NewPeriod   Reason = "new_period"
	Ended       Reason = "ended"
	Idle        Reason = "idle"
	RuleChanged Reason = "rule_changed"
)

// Alert is the condition of one rule for one group, one run or one storm of runs.
type Alert struct {
	AlertID     string            `json:"alert_id" doc:"The same for every notification of this rule and these labels."`
	Project     string            `json:"project"`
	Rule        string            `json:"rule"`
	State       Status            `json:"state" doc:"pending, firing or resolved."`
	Reason      Reason            `json:"reason"`
	Severity    string            `json:"severity"`
	Labels      map[string]string `json:"labels"`
	Summary     string            `json:"summary"`
	Description string            `json:"description,omitempty"`
	Metric      string            `json:"metric"`
	Value       *float64          `json:"value" doc:"Null when the window has no data."`
	Op          string            `json:"op" doc:"How the value is compared with the threshold."`
	Threshold   float64           `json:"threshold"`
	Baseline    *float64          `json:"baseline,omitempty"`
	Count       int64             `json:"count" doc:"The samples behind the value, or the runs that matched."`
	StartedAt   time.Time         `json:"started_at"`
	ResolvedAt  time.Time         `json:"resolved_at,omitzero"`
	Traces      []TraceRef        `json:"traces" doc:"The runs that caused it, worst first."`
	URL         string            `json:"url" doc:"The run, or the list of runs, behind the alert."`
}

// TraceRef points at a run that caused an alert.
type TraceRef struct {
	TraceID   string  `json:"trace_id"`
	Agent     string  `json:"agent,omitempty"`
	UserID    string  `json:"user_id,omitempty"`
	SessionID string  `json:"session_id,omitempty"`
	Running   bool    `json:"running"`
	Steps     int64   `json:"steps"`
	CostUSD   float64 `json:"cost_usd"`
	URL       string  `json:"url"`
}

// Notification is an alert as it was at one moment worth telling. It is the body of a webhook.
type Notification struct {
	Version   int       `json:"version"`
	ID        string    `json:"id" doc:"The same on every attempt, from every replica."`
	Type      string    `json:"type" doc:"alert.firing or alert.resolved."`
	Timestamp time.Time `json:"timestamp"`
	Alert
}

const notificationVersion = 1

// NewNotification describes alert at an evaluation. Replicas that evaluate the same instant make the same id.
func NewNotification(alert Alert, at time.Time) Notification {
	alert.Traces = append([]TraceRef{}, alert.Traces...)
	return Notification{
		Version:   notificationVersion,
		ID:        "msg_" + digest(alert.AlertID, alert.State, at.UnixMilli()),
		Type:      "alert." + string(alert.State),
		Timestamp: at.UTC(),
		Alert:     alert,
	}
}

// digest makes an id. Go prints maps in key order.
func digest(parts ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", parts))
	return hex.EncodeToString(sum[:16])
}

// Clock is the time of an evaluation.
type Clock struct {
	// Now is the wall time, aligned to the interval.
	Now time.Time
	// Data is how far ingestion has got. It stands still during a stall, so that a stall ends no alert.
	Data time.Time
}
