// Package rule turns alert rules as people write them into rules that can be evaluated.
package rule

import (
	"fmt"
	"time"
)

// Spec is a rule as it is written, in the config file or in a request. Durations stay text until Compile, so that
// every mistake in a file is found in one pass.
type Spec struct {
	Name        string            `yaml:"name" json:"name,omitempty" help:"The rule's unique name."`
	Description string            `yaml:"description" json:"description,omitempty" help:"What the alert means and what to do, sent with it."`
	Project     string            `yaml:"project" json:"project,omitempty" help:"The project that the rule watches, if not the default one."`
	Severity    string            `yaml:"severity" json:"severity,omitempty" help:"One of critical, error, warning (the default) and info."`
	Labels      map[string]string `yaml:"labels" json:"labels,omitempty" help:"Labels added to the rule's alerts."`
	Notify      []string          `yaml:"notify" json:"notify,omitempty" help:"The receivers to tell."`

	Trace      string `yaml:"trace" json:"trace,omitempty" help:"A filter: the rule fires for each run that matches it."`
	Idle       string `yaml:"idle" json:"idle,omitempty" help:"How long a running trace may stay quiet before its alert resolves (default 10m)."`
	StormAbove *int   `yaml:"storm_above" json:"storm_above,omitempty" help:"More matching runs than this in a minute become one alert (default 5)."`

	Metric   string   `yaml:"metric" json:"metric,omitempty" help:"The measure to watch."`
	Filter   string   `yaml:"filter" json:"filter,omitempty" help:"A filter that narrows the measure."`
	GroupBy  []string `yaml:"group_by" json:"group_by,omitempty" help:"Dimensions: each group is an alert of its own."`
	Window   string   `yaml:"window" json:"window,omitempty" help:"A duration (default 5m), or day or month for a budget."`
	Delay    string   `yaml:"delay" json:"delay,omitempty" help:"How long ago the window ends, to give late scores time to arrive."`
	TimeZone string   `yaml:"tz" json:"tz,omitempty" help:"The time zone of a budget's calendar (default UTC)."`
	Above    *float64 `yaml:"above" json:"above,omitempty" help:"Fire when the value is greater than this."`
	Below    *float64 `yaml:"below" json:"below,omitempty" help:"Fire when the value is less than this."`
	For      string   `yaml:"for" json:"for,omitempty" help:"How long the condition must hold before the alert fires."`
	MinCount *int     `yaml:"min_count" json:"min_count,omitempty" help:"The fewest samples on which an alert may start (default 30 with a baseline)."`
	NoData   string   `yaml:"no_data" json:"no_data,omitempty" help:"What an empty window does: resolve (the default), keep or fire."`

	Baseline string   `yaml:"baseline" json:"baseline,omitempty" help:"Compare the window with this much of the past."`
	Change   string   `yaml:"change" json:"change,omitempty" help:"The direction to catch: rise, fall or either (the default)."`
	Factor   *float64 `yaml:"factor" json:"factor,omitempty" help:"The least ratio between value and baseline that matters (default 1.5)."`
	Sigmas   *float64 `yaml:"sigmas" json:"sigmas,omitempty" help:"How many standard errors a change must exceed (default 4)."`

	Lag string `yaml:"lag" json:"lag,omitempty" help:"Fire when ingestion is further behind than this."`
}

// Kind says how a rule is evaluated.
type Kind string

// The kinds of rule.
const (
	KindTrace    Kind = "trace"
	KindMetric   Kind = "metric"
	KindBaseline Kind = "baseline"
	KindBudget   Kind = "budget"
	KindLag      Kind = "lag"
)

// The policies for a window with no data.
const (
	NoDataResolve = "resolve"
	NoDataKeep    = "keep"
	NoDataFire    = "fire"
)

// The directions of a change against a baseline.
const (
	ChangeRise   = "rise"
	ChangeFall   = "fall"
	ChangeEither = "either"
)

// The calendar periods of a budget.
const (
	PeriodDay   = "day"
	PeriodMonth = "month"
)

// The names of the alerts about alerting itself, which no rule may take.
const (
	NameRuleFailing  = "rule-failing"
	NameDatabaseDown = "database-unreachable"
)

// Rule is a valid Spec with its defaults filled in.
type Rule struct {
	Spec
	Kind Kind
	// Builtin marks a rule of the default pack.
	Builtin bool

	// Span is the length of a sliding window, and Past that of a baseline.
	Span, Past time.Duration
	// Settling is Spec.Delay.
	Settling time.Duration
	// Hold is Spec.For.
	Hold       time.Duration
	IdleAfter  time.Duration
	StormSize  int
	MinSamples float64
	Zone       *time.Location
	// Measure is the kind of number that Metric is.
	Measure MeasureKind
	// Limits are the numeric comparisons in a trace rule's filter.
	Limits []Limit
}

// MeasureKind says how a measure varies by chance, and whether an empty window gives it a value.
type MeasureKind int

// The kinds of measure.
const (
	// Sum grows with the window, and is zero in an empty one.
	Sum MeasureKind = iota
	// Share is a proportion of the samples, from 0 to 1.
	Share
	// Mean is any other quotient of two sums.
	Mean
	// Rank is a percentile or a maximum, which cannot be added up from parts.
	Rank
)

// Limit is one comparison of a per-trace number with a constant, such as steps > 20.
type Limit struct {
	Field, Op string
	Threshold float64
}

// Holds reports whether the comparison is true of value.
func (l Limit) Holds(value float64) bool {
	switch l.Op {
	case ">":
		return value > l.Threshold
	case ">=":
		return value >= l.Threshold
	case "<":
		return value < l.Threshold
	case "<=":
		return value <= l.Threshold
	default:
		return value == l.Threshold
	}
}

// Subject identifies what the rule measures. Alerts outlive an edit of the threshold or the receivers, and end
// with an edit of the subject.
func (r *Rule) Subject() string {
	return fmt.Sprintf("%s %q %q %q %q", r.Kind, r.Project, r.Metric, r.Filter, r.GroupBy)
}

// WindowStart is the start of the window that ends at end.
func (r *Rule) WindowStart(end time.Time) time.Time {
	if r.Kind != KindBudget {
		return end.Add(-r.Span)
	}
	year, month, day := end.In(r.Zone).Date()
	if r.Window == PeriodMonth {
		day = 1
	}
	start := time.Date(year, month, day, 0, 0, 0, 0, r.Zone)
	if start.Day() != day {
		// Daylight saving time skipped this midnight.
		_, start = start.ZoneBounds()
	}
	return start.UTC()
}
