package rule

import (
	"cmp"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"spanledger/internal/config"
	"spanledger/query"
	"spanledger/schema"
)

const (
	// LagMetric is what a lag rule measures.
	LagMetric = "ingestion_lag_seconds"
	// MaxDuration bounds every duration in a rule.
	MaxDuration = 366 * 24 * time.Hour
	maxName     = 128
)

var (
	validName      = regexp.MustCompile(`^[\pL\pN][\pL\pN _.:-]*$`)
	validLabelName = regexp.MustCompile(`^[a-zA-Z_]\w*$`)
)

// compiler fills in one rule, and collects its mistakes.
type compiler struct {
	*Rule
	Problems
}

// Compile checks a rule, which watches project unless it names another. The receivers are the caller's to check.
func Compile(spec Spec, project string) (*Rule, Problems) {
	c := &compiler{Rule: &Rule{Spec: spec, Zone: time.UTC}}
	c.Project, c.Severity = cmp.Or(c.Project, project), cmp.Or(c.Severity, "warning")
	c.Notify = slices.Compact(slices.Sorted(slices.Values(c.Notify)))
	if err := schema.CheckProject(c.Project); spec.Project != "" && err != nil {
		c.Add("project", "%v", err)
	}
	c.checkCommon()
	switch {
	case c.Trace != "":
		c.compileTrace()
	case c.Metric != "":
		c.compileMetric()
	case c.Lag != "":
		c.compileLag()
	default:
		c.Add("", "a rule needs one of trace, metric and lag")
		return c.Rule, c.Problems
	}
	c.refuseUnused(spec)
	return c.Rule, c.Problems
}

func (c *compiler) checkCommon() {
	switch {
	case c.Name == "":
		c.Add("name", "a rule needs a name")
	case !validName.MatchString(c.Name) || len(c.Name) > maxName:
		c.Add("name", "use up to %d letters, digits, spaces and _ . : -", maxName)
	case c.Name == NameRuleFailing || c.Name == NameDatabaseDown:
		c.Add("name", "%s is the name of a built-in alert", c.Name)
	}
	c.OneOf("severity", c.Severity, "critical", "error", "warning", "info")
	for _, name := range slices.Sorted(maps.Keys(c.Labels)) {
		if !validLabelName.MatchString(name) {
			c.Add("labels", "%q is no label name: use letters, digits and _", name)
		} else if slices.Contains([]string{"alertname", "project", "severity"}, name) {
			c.Add("labels", "the label %s is set from the rule itself", name)
		}
	}
}

// refuseUnused reports the settings that this kind of rule would ignore.
func (c *compiler) refuseUnused(s Spec) {
	measured := []Kind{KindMetric, KindBaseline, KindBudget}
	for _, setting := range []struct {
		key   string
		set   bool
		kinds []Kind
	}{
		{"idle", s.Idle != "", []Kind{KindTrace}},
		{"storm_above", s.StormAbove != nil, []Kind{KindTrace}},
		{"metric", s.Metric != "", measured},
		{"filter", s.Filter != "", measured},
		{"group_by", len(s.GroupBy) > 0, measured},
		{"window", s.Window != "", measured},
		{"delay", s.Delay != "", []Kind{KindMetric, KindBaseline}},
		{"tz", s.TimeZone != "", []Kind{KindBudget}},
		{"above", s.Above != nil, []Kind{KindMetric, KindBudget}},
		{"below", s.Below != nil, []Kind{KindMetric, KindBudget}},
		{"for", s.For != "", append([]Kind{KindLag}, measured...)},
		{"min_count", s.MinCount != nil, measured},
		{"no_data", s.NoData != "", measured},
		{"baseline", s.Baseline != "", []Kind{KindBaseline}},
		{"change", s.Change != "", []Kind{KindBaseline}},
		{"factor", s.Factor != nil, []Kind{KindBaseline}},
		{"sigmas", s.Sigmas != nil, []Kind{KindBaseline}},
		{"lag", s.Lag != "", []Kind{KindLag}},
	} {
		if setting.set && !slices.Contains(setting.kinds, c.Kind) {
			c.Add(setting.key, "a %s rule has no such setting", c.Kind)
		}
	}
}

func (c *compiler) duration(key, text string, least time.Duration) time.Duration {
	d, err := config.ParseDuration(strings.TrimSpace(text))
	if err != nil {
		c.Add(key, "%v", err)
	} else if d < least || d > MaxDuration {
		c.Add(key, "must be from %s to 366d", model.Duration(least))
	}
	return d.Truncate(time.Second)
}

func (c *compiler) count(key string, value *int, otherwise int) int {
	if value == nil {
		return otherwise
	}
	if *value < 0 {
		c.Add(key, "cannot be negative")
	}
	return *value
}

// refused records what the query package has against a setting, and reports whether it has anything.
func (c *compiler) refused(key string, err error) bool {
	if refusal, ok := errors.AsType[*query.ParamError](err); ok {
		c.Add(cmp.Or(key, refusal.Param), "%s", strings.TrimPrefix(refusal.Error(), refusal.Param+": "))
	}
	return err != nil
}

func (c *compiler) compileTrace() {
	c.Kind, c.Idle = KindTrace, cmp.Or(c.Idle, "10m")
	c.IdleAfter = c.duration("idle", c.Idle, time.Second)
	c.StormSize = c.count("storm_above", c.StormAbove, 5)
	if strings.TrimSpace(c.Trace) == "" {
		c.Add("trace", "write a condition, such as steps > 20")
	}
	comparisons, err := query.Comparisons(c.Trace)
	c.refused("trace", err)
	for _, comparison := range comparisons {
		c.Limits = append(c.Limits, Limit(comparison))
	}
}

func (c *compiler) compileLag() {
	c.Kind, c.Metric, c.Measure, c.NoData = KindLag, LagMetric, Rank, NoDataKeep
	c.Above = new(c.duration("lag", c.Lag, time.Second).Seconds())
	c.Hold = c.duration("for", cmp.Or(c.For, "0s"), 0)
}

func (c *compiler) compileMetric() {
	c.Metric, c.Window, c.NoData = strings.TrimSpace(c.Metric), cmp.Or(c.Window, "5m"), cmp.Or(c.NoData, NoDataResolve)
	c.OneOf("no_data", c.NoData, NoDataResolve, NoDataKeep, NoDataFire)
	c.Hold = c.duration("for", cmp.Or(c.For, "0s"), 0)
	c.Settling = c.duration("delay", cmp.Or(c.Delay, "0s"), 0)
	c.MinSamples = float64(c.count("min_count", c.MinCount, 0))
	c.compileQuery()
	switch {
	case c.Window == PeriodDay || c.Window == PeriodMonth:
		c.compileBudget()
	case c.Baseline != "":
		c.compileBaseline()
	default:
		c.Kind, c.Span = KindMetric, c.window()
		c.checkThresholds()
	}
}

// window points those who write week or monthly to the calendar periods that there are.
func (c *compiler) window() time.Duration {
	if _, err := config.ParseDuration(strings.TrimSpace(c.Window)); err != nil {
		c.Add("window", "%v, or day or month for a budget", err)
		return 0
	}
	return c.duration("window", c.Window, time.Second)
}

// compileQuery checks the filter apart, since a request reports only its first mistake.
func (c *compiler) compileQuery() {
	request := query.MetricsRequest{Metrics: []string{c.Metric}, GroupBy: c.GroupBy, From: time.Unix(0, 0), To: time.Unix(1, 0)}
	if !c.refused("filter", query.ValidateFilter(c.Filter)) {
		request.Filter = c.Filter
	}
	c.refused("", request.Validate())
	written := c.GroupBy
	c.GroupBy = nil
	for _, name := range written {
		if d, ok := schema.FindDimension(strings.TrimSpace(name)); ok && !slices.Contains(c.GroupBy, d.Name) {
			c.GroupBy = append(c.GroupBy, d.Name)
		}
	}
	m, _ := schema.FindMeasure(c.Metric)
	c.Measure = map[schema.MeasureKind]MeasureKind{
		schema.KindOfRate: Share, schema.KindOfRatio: Mean, schema.KindOfMaximum: Rank, schema.KindOfPercentile: Rank,
	}[m.Kind]
	if m.Unit == schema.UnitRatio && c.Above != nil && *c.Above >= 1 {
		c.Add("above", "%s runs from 0 to 1, so this could never fire: write 2%% as 0.02", c.Metric)
	}
	if m.Unit == schema.UnitRatio && c.Below != nil && *c.Below > 1 {
		c.Add("below", "%s runs from 0 to 1, so this would always fire: write 95%% as 0.95", c.Metric)
	}
}

func (c *compiler) checkThresholds() {
	switch {
	case c.Above == nil && c.Below == nil:
		c.Add("", "a %s rule needs above or below", c.Kind)
	case c.Above != nil && c.Below != nil && *c.Below > *c.Above:
		c.Add("below", "is greater than above, so the rule would always fire")
	case c.Below != nil && *c.Below <= 0 && (c.Measure == Sum || c.Measure == Share):
		c.Add("below", "%s is never less than 0, so this could never fire: the comparison is strict", c.Metric)
	}
}

func (c *compiler) compileBudget() {
	c.Kind = KindBudget
	if zone, err := query.ParseLocation(cmp.Or(c.TimeZone, "UTC")); !c.refused("tz", err) {
		c.Zone = zone
	}
	if c.Measure == Rank {
		c.Add("metric", "a budget needs a sum, a rate or a mean: give %s a window such as 24h", c.Metric)
	}
	c.checkThresholds()
}

func (c *compiler) compileBaseline() {
	c.Kind, c.Change = KindBaseline, cmp.Or(c.Change, ChangeEither)
	c.Span = c.duration("window", c.Window, time.Second)
	c.Past = c.duration("baseline", c.Baseline, c.Span)
	c.OneOf("change", c.Change, ChangeRise, ChangeFall, ChangeEither)
	if c.MinCount == nil {
		c.MinSamples = 30
	}
	if c.Factor = cmp.Or(c.Factor, new(1.5)); *c.Factor < 1 || *c.Factor > 1e6 {
		c.Add("factor", "must be from 1 to a million: 2 catches a doubling and a halving")
	}
	if c.Sigmas = cmp.Or(c.Sigmas, new(4.0)); *c.Sigmas <= 0 || *c.Sigmas > 1000 {
		c.Add("sigmas", "must be above 0 and at most 1000")
	}
}
