// Package retention decides what is kept: it applies age limits and tail sampling, and erases a person's data.
package retention

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"spanledger/internal/config"
	"spanledger/query"
	"spanledger/schema"
)

const (
	// OtherProjects is the key of the policy for every project that has none of its own.
	OtherProjects = "*"
	// maxFilters bounds the statement that evaluates them all.
	maxFilters = 50
	day        = 24 * time.Hour
)

// Config holds the policies. Without one, nothing is deleted.
type Config struct {
	Interval time.Duration     `yaml:"interval" help:"How often policies are applied."`
	Grace    time.Duration     `yaml:"grace" help:"How long a trace must go unchanged before sampling may thin it."`
	Projects map[string]Policy `yaml:"projects" help:"The policy of each project, and under * that of all others. Without one, nothing is deleted."`
}

// Policy says how long a project's data is kept. An age that is left out means for ever.
type Policy struct {
	Content   Age      `yaml:"content" json:"content,omitzero" help:"How long prompts, completions and tool payloads are kept."`
	Spans     Age      `yaml:"spans" json:"spans,omitzero" help:"How long spans and log records are kept, and at most their content."`
	Summaries Age      `yaml:"summaries" json:"summaries,omitzero" help:"How long a trace is kept at all, in lists and metrics too."`
	Sample    Sampling `yaml:"sample" json:"sample,omitzero" help:"Which traces keep their spans and content once they are old."`
}

// Sampling is tail sampling. Pinned traces are always kept.
type Sampling struct {
	After Age      `yaml:"after" json:"after" help:"The age up to which every trace is kept whole."`
	Keep  []string `yaml:"keep" json:"keep,omitempty" help:"Filters. A trace that meets any of them is kept."`
	// Share has no default, so that a line left out by mistake deletes nothing.
	Share *float64 `yaml:"share" json:"share" help:"The share of the other traces that is kept, from 0 to 1."`
}

// Age is a duration such as 14d. Zero, written "forever", is no limit.
type Age time.Duration

const forever = "forever"

// UnmarshalText refuses 0, which some would mean as "at once" and others as "never", and 6m, which they would
// mean as months.
func (a *Age) UnmarshalText(text []byte) error {
	if strings.EqualFold(string(text), forever) {
		*a = 0
		return nil
	}
	age, err := config.ParseDuration(string(text))
	if err != nil || age <= 0 {
		return errors.New("expected an age above zero, such as 36h, 14d or 1y, or the word forever")
	}
	if age%time.Hour != 0 || strings.ContainsRune(string(text), 'm') {
		return errors.New("expected whole hours, days or years: m would be minutes, so write six months as 180d")
	}
	*a = Age(age)
	return nil
}

// MarshalText writes what UnmarshalText reads.
func (a Age) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

func (a Age) String() string {
	switch age := time.Duration(a); {
	case age == 0:
		return forever
	case age%day == 0:
		return fmt.Sprintf("%dd", age/day)
	default:
		return model.Duration(age).String()
	}
}

// cutoff is the midnight before which everything has reached the age.
func (a Age) cutoff(now time.Time) time.Time {
	cutoff := now.Add(-time.Duration(a)).UTC().Truncate(day)
	if cutoff.Unix() < 0 {
		return time.Unix(0, 0).UTC()
	}
	return cutoff
}

// DefaultConfig keeps everything.
func DefaultConfig() Config { return Config{Interval: 15 * time.Minute, Grace: time.Hour} }

// Validate reports every mistake.
func (c Config) Validate() error {
	var mistakes []error
	if c.Interval <= 0 || c.Grace < 0 {
		mistakes = append(mistakes, errors.New("retention: interval must be above zero, and grace must not be below it"))
	}
	for _, project := range slices.Sorted(maps.Keys(c.Projects)) {
		if err := schema.CheckProject(project); project != OtherProjects && err != nil {
			mistakes = append(mistakes, fmt.Errorf("retention.projects: %w", err))
		}
		for _, mistake := range c.Projects[project].mistakes() {
			mistakes = append(mistakes, fmt.Errorf("retention.projects.%s.%w", project, mistake))
		}
	}
	return errors.Join(mistakes...)
}

// PolicyOf is the policy that holds for a project.
func (c Config) PolicyOf(project string) Policy {
	if policy, found := c.Projects[project]; found {
		return policy
	}
	return c.Projects[OtherProjects]
}

// Validate reports every mistake.
func (p Policy) Validate() error { return errors.Join(p.mistakes()...) }

func (p Policy) mistakes() (all []error) {
	var longer limit
	for _, l := range slices.Backward([]limit{{schema.SweepContent, p.Content}, {schema.SweepSpans, p.Spans}, {schema.SweepSummaries, p.Summaries}}) {
		if longer.age > 0 && l.age > longer.age {
			all = append(all, fmt.Errorf("%s: %s is longer than the %s of %s, without which nothing can show it", l.action, l.age, longer.age, longer.action))
		} else if l.age > 0 {
			longer = l
		}
	}
	return append(all, p.Sample.mistakes()...)
}

func (s Sampling) mistakes() (all []error) {
	if s.After == 0 && (len(s.Keep) > 0 || s.Share != nil) {
		all = append(all, errors.New("sample.after: say from what age traces are sampled, such as 14d"))
	}
	if s.After > 0 && (s.Share == nil || *s.Share < 0 || *s.Share > 1) {
		all = append(all, errors.New("sample.share: say how many of the other traces to keep, from 0 to 1, such as 0.1 for 10%"))
	}
	if len(s.Keep) > maxFilters {
		return append(all, fmt.Errorf("sample.keep: there may be %d filters: join some with `or`", maxFilters))
	}
	for i, filter := range s.Keep {
		if strings.TrimSpace(filter) == "" {
			all = append(all, fmt.Errorf("sample.keep[%d]: the filter is empty", i))
		} else if err := query.ValidateFilter(filter); err != nil {
			all = append(all, fmt.Errorf("sample.keep[%d]: %w", i, err))
		}
	}
	return all
}

// limit is an age at which something is deleted, pinned or not.
type limit struct {
	action schema.SweepAction
	age    Age
}

// limits lists those that apply, the innermost first. What has none of its own goes with what it belongs to.
func (p Policy) limits() []limit {
	spans := cmp.Or(p.Spans, p.Summaries)
	all := []limit{{schema.SweepContent, cmp.Or(p.Content, spans)}, {schema.SweepSpans, spans}, {schema.SweepSummaries, p.Summaries}}
	return slices.DeleteFunc(all, func(l limit) bool { return l.age == 0 })
}

// request is the question that the sampling asks of a project's traces at some time.
func (s Sampling) request(project string, now time.Time, grace time.Duration) query.SampleRequest {
	return query.SampleRequest{
		Project: project, Keep: s.Keep, Share: *s.Share,
		StartedBefore: s.After.cutoff(now), EndedBefore: now.Add(-time.Duration(s.After)), UnchangedSince: now.Add(-grace),
	}
}
