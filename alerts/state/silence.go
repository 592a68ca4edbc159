package state

import "time"

// Silence keeps matching alerts from being announced for a while. They are still evaluated and listed.
type Silence struct {
	ID        string            `json:"id"`
	Project   string            `json:"project"`
	Rule      string            `json:"rule,omitempty"`
	Labels    map[string]string `json:"labels,omitempty"`
	StartsAt  time.Time         `json:"starts_at"`
	EndsAt    time.Time         `json:"ends_at"`
	Comment   string            `json:"comment,omitempty"`
	CreatedBy string            `json:"created_by,omitempty"`
}

// Silences is a set of silences.
type Silences []Silence

// Mute reports whether some silence covers alert at the given time.
func (s Silences) Mute(alert *Alert, at time.Time) bool {
	for i := range s {
		if s[i].covers(alert, at) {
			return true
		}
	}
	return false
}

func (s *Silence) covers(alert *Alert, at time.Time) bool {
	if s.Project != alert.Project || s.Rule != "" && s.Rule != alert.Rule || at.Before(s.StartsAt) || !at.Before(s.EndsAt) {
		return false
	}
	for name, value := range s.Labels {
		if alert.Labels[name] != value {
			return false
		}
	}
	return true
}
