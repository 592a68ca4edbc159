package alerts

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"spanledger/alerts/notify"
	"spanledger/alerts/rule"
	"spanledger/internal/suggest"
	"spanledger/schema"
)

const maxRules = 2000

// Config is the alerts section of the config file. All of it reloads without a restart.
type Config struct {
	Interval    time.Duration   `yaml:"interval" help:"How often rules are evaluated."`
	MaxLateness time.Duration   `yaml:"max_lateness" help:"Trace rules ignore a run that is stored later than this after its last span ended."`
	History     time.Duration   `yaml:"history" help:"How long notifications, deliveries and ended silences are kept."`
	Receivers   []notify.Config `yaml:"receivers" help:"Where notifications can go."`
	Rules       []rule.Spec     `yaml:"rules" help:"Your rules. One with the name of a default rule replaces it."`
	DefaultPack PackConfig      `yaml:"default_pack"`
}

// PackConfig adjusts the default rules.
type PackConfig struct {
	Enabled  *bool                `yaml:"enabled" help:"Whether the default rules run; unless set, they do in up and not in api."`
	Notify   []string             `yaml:"notify" help:"The receivers that the default rules tell."`
	Disable  []string             `yaml:"disable" help:"Default rules to switch off."`
	Override map[string]rule.Spec `yaml:"override" help:"Settings to change in default rules, by rule name."`
}

// DefaultConfig has no rules and no receivers.
func DefaultConfig() Config {
	return Config{Interval: 10 * time.Second, MaxLateness: time.Hour, History: 90 * 24 * time.Hour}
}

// Check reports every mistake in the settings, each with its line in the file at path, which may be "".
func (c Config) Check(path string) error {
	_, problems := c.compile(schema.DefaultProject, false)
	return problems.Locate(path, "alerts")
}

// ruleSet is a Config that is ready to run.
type ruleSet struct {
	Config
	rules     []*rule.Rule
	receivers map[string]notify.Config
}

func (c Config) compile(project string, packByDefault bool) (*ruleSet, rule.Problems) {
	set := &ruleSet{Config: c, receivers: map[string]notify.Config{}}
	var problems rule.Problems
	checkRange(&problems, "interval", c.Interval, 100*time.Millisecond, time.Hour, "100ms to 1h")
	checkRange(&problems, "max_lateness", c.MaxLateness, time.Second, rule.MaxDuration, "1s to 366d")
	checkRange(&problems, "history", c.History, 24*time.Hour, 10*rule.MaxDuration, "1d to 10y")
	for i, receiver := range c.Receivers {
		path := fmt.Sprintf("receivers[%d]", i)
		problems.Nest(path, receiver.Check())
		if _, taken := set.receivers[receiver.Name]; taken {
			problems.Add(path+".name", "another receiver is named %q", receiver.Name)
		}
		set.receivers[receiver.Name] = receiver
	}
	if len(c.Rules) > maxRules {
		problems.Add("rules", "there are more than %d: use group_by in place of a rule for each value", maxRules)
		return set, problems
	}
	for i, spec := range c.Rules {
		path := fmt.Sprintf("rules[%d]", i)
		if spec.Name != "" && set.has(spec.Name) {
			problems.Add(path+".name", "another rule is named %q", spec.Name)
		}
		set.rules = append(set.rules, set.compileRule(spec, project, path, &problems))
	}
	pack := set.compilePack(project, &problems)
	if enabled := c.DefaultPack.Enabled; enabled == nil && packByDefault || enabled != nil && *enabled {
		set.rules = append(set.rules, pack...)
	}
	return set, problems
}

func checkRange(problems *rule.Problems, key string, value, least, most time.Duration, inWords string) {
	if value < least || value > most {
		problems.Add(key, "must be from %s", inWords)
	}
}

func (s *ruleSet) has(name string) bool {
	return slices.ContainsFunc(s.rules, func(r *rule.Rule) bool { return r.Name == name })
}

func (s *ruleSet) compileRule(spec rule.Spec, project, path string, problems *rule.Problems) *rule.Rule {
	r, mistakes := rule.Compile(spec, project)
	problems.Nest(path, mistakes)
	checkNames(problems, path+".notify", "receiver", spec.Notify, slices.Sorted(maps.Keys(s.receivers)))
	return r
}

func (s *ruleSet) compilePack(project string, problems *rule.Problems) (rules []*rule.Rule) {
	pack := s.DefaultPack
	var names []string
	for _, spec := range rule.Pack() {
		name := spec.Name
		names = append(names, name)
		spec = spec.With(pack.Override[name])
		spec.Name = name
		r := s.compileRule(spec, project, "default_pack.override."+name, problems)
		if r.Builtin = true; spec.Notify == nil {
			r.Notify = slices.Compact(slices.Sorted(slices.Values(pack.Notify)))
		}
		if !s.has(name) && !slices.Contains(pack.Disable, name) {
			rules = append(rules, r)
		}
	}
	checkNames(problems, "default_pack.notify", "receiver", pack.Notify, slices.Sorted(maps.Keys(s.receivers)))
	checkNames(problems, "default_pack.disable", "default rule", pack.Disable, names)
	for _, name := range slices.Sorted(maps.Keys(pack.Override)) {
		checkNames(problems, "default_pack.override."+name, "default rule", []string{name}, names)
	}
	return rules
}

func checkNames(problems *rule.Problems, path, what string, names, known []string) {
	for _, name := range names {
		if !slices.Contains(known, name) {
			problems.Add(path, "there is no %s %.80q%s", what, name, suggest.Hint(name, known))
		}
	}
}
