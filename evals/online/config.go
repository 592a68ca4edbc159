package online

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"spanledger/evals/judge"
	"spanledger/evals/rule"
	"spanledger/internal/config"
	"spanledger/internal/suggest"
	"spanledger/query"
	"spanledger/schema"
)

const (
	maxEvaluators = 200
	// maxModels is bounded since each holds a connection, for its lock, while it is asked.
	maxModels = 8
)

var validName = regexp.MustCompile(`^\PC{1,64}$`)

// Config is the evaluators section of the config file.
type Config struct {
	Interval time.Duration `yaml:"interval" help:"How often evaluators look for finished traces."`
	Settle   time.Duration `yaml:"settle" help:"How long a trace with a root must go unchanged to count as finished."`
	Idle     time.Duration `yaml:"idle" help:"How long a trace with no root must go unchanged to be judged as it stands."`
	Rules    []RuleSpec    `yaml:"rules" help:"Evaluators that need no model."`
	Judges   []JudgeSpec   `yaml:"judges" help:"Evaluators that ask a model."`
	Models   []judge.Model `yaml:"models" help:"The OpenAI-compatible endpoints that judges may ask."`
}

// Target names an evaluator, and says which traces it scores.
type Target struct {
	Name    string   `yaml:"name" help:"The name of the evaluator, and of its scores."`
	Project string   `yaml:"project" help:"The project that it scores, if not the default one."`
	Filter  string   `yaml:"filter" help:"A filter: only traces that match are scored."`
	Sample  *float64 `yaml:"sample" help:"The share of production traces to score, from 0 to 1 (default 1). Eval runs are scored in full."`
}

// RuleSpec is a rule evaluator as it is written.
type RuleSpec struct {
	Target    `yaml:",inline"`
	rule.Spec `yaml:",inline"`
}

// JudgeSpec is a judge evaluator as it is written.
type JudgeSpec struct {
	Target     `yaml:",inline"`
	judge.Spec `yaml:",inline"`
	Model      string `yaml:"model" help:"The name of one of evaluators.models; it may be left out if there is only one."`
}

// DefaultConfig has no evaluators and no models.
func DefaultConfig() Config {
	return Config{Interval: 5 * time.Second, Settle: 10 * time.Second, Idle: 10 * time.Minute}
}

// Check describes the evaluators, or reports every mistake with its line in the file at path, which may be "".
func (c Config) Check(path string) ([]Definition, error) {
	evaluators, problems := c.compile(schema.DefaultProject)
	definitions := make([]Definition, len(evaluators))
	for i, e := range evaluators {
		definitions[i] = e.Definition
	}
	return definitions, problems.Locate(path, "evaluators")
}

// Definition is what may be shown of an evaluator's settings.
type Definition struct {
	Name    string  `json:"name"`
	Project string  `json:"-"`
	Type    string  `json:"type" doc:"The word rule, the name of a shipped judge, or custom."`
	Filter  string  `json:"filter,omitempty"`
	Sample  float64 `json:"sample"`
	Model   string  `json:"model,omitempty" doc:"The name that the settings give to a judge's model."`
}

// evaluator is a rule or a judge that is ready to run.
type evaluator struct {
	Definition
	// revision leaves out the filter and the sample, which choose traces and change no verdict.
	revision uint64
	rule     *rule.Rule
	judge    *judge.Judge
	model    *model
}

type compiler struct {
	config.Problems
	project    string
	models     []*model
	evaluators []*evaluator
}

func (c Config) compile(project string) ([]*evaluator, config.Problems) {
	b := &compiler{project: project}
	if c.Interval < 10*time.Millisecond || c.Interval > time.Hour {
		b.Add("interval", "must be from 10ms to 1h")
	}
	if c.Settle < 0 || c.Settle > 24*time.Hour {
		b.Add("settle", "must be from 0s to 1d")
	} else if c.Idle < c.Settle || c.Idle > 7*24*time.Hour {
		b.Add("idle", "must be at least as long as settle, and at most 7d")
	}
	if len(c.Rules)+len(c.Judges) > maxEvaluators || len(c.Models) > maxModels {
		b.Add("rules", "there may be %d rules and judges in all, and %d models", maxEvaluators, maxModels)
		return nil, b.Problems
	}
	for i, spec := range c.Models {
		b.addModel(fmt.Sprintf("models[%d]", i), spec)
	}
	for i, spec := range c.Rules {
		b.addRule(fmt.Sprintf("rules[%d]", i), spec)
	}
	for i, spec := range c.Judges {
		b.addJudge(fmt.Sprintf("judges[%d]", i), spec)
	}
	return b.evaluators, b.Problems
}

func (b *compiler) checkName(path, name string, taken bool) {
	if !validName.MatchString(name) || name != strings.TrimSpace(name) {
		b.Add(path+".name", "must be 1 to 64 printable characters, with no space at either end")
	} else if taken {
		b.Add(path+".name", "%q is taken", name)
	}
}

func (b *compiler) modelNames() (names []string) {
	for _, m := range b.models {
		names = append(names, m.Name)
	}
	return names
}

func (b *compiler) addModel(path string, spec judge.Model) {
	b.checkName(path, spec.Name, slices.Contains(b.modelNames(), spec.Name))
	b.Nest(path, spec.Check())
	b.models = append(b.models, &model{Model: spec.WithDefaults()})
}

func (b *compiler) add(path string, t Target) *evaluator {
	e := &evaluator{Definition: Definition{
		Name: t.Name, Project: cmp.Or(t.Project, b.project), Filter: strings.TrimSpace(t.Filter), Sample: *cmp.Or(t.Sample, new(1.0)),
	}}
	b.checkName(path, t.Name, slices.ContainsFunc(b.evaluators, func(o *evaluator) bool { return o.Name == e.Name && o.Project == e.Project }))
	if err := schema.CheckProject(e.Project); t.Project != "" && err != nil {
		b.Add(path+".project", "%v", err)
	}
	if err := query.ValidateFilter(e.Filter); err != nil {
		b.Add(path+".filter", "%s", strings.TrimPrefix(err.Error(), "filter: "))
	}
	if e.Sample < 0 || e.Sample > 1 {
		b.Add(path+".sample", "must be from 0 to 1, such as 0.1 for 10%%")
	}
	b.evaluators = append(b.evaluators, e)
	return e
}

func (b *compiler) addRule(path string, spec RuleSpec) {
	e := b.add(path, spec.Target)
	compiled, problems := rule.Compile(spec.Spec)
	b.Nest(path, problems)
	definition, _ := json.Marshal(spec.Spec)
	e.Type, e.rule, e.revision = "rule", compiled, xxh3.Hash(definition)
}

func (b *compiler) addJudge(path string, spec JudgeSpec) {
	e := b.add(path, spec.Target)
	names := b.modelNames()
	if spec.Model == "" && len(names) == 1 {
		spec.Model = names[0]
	}
	switch i := slices.Index(names, spec.Model); {
	case i >= 0:
		e.model = b.models[i]
	case spec.Model == "":
		b.Add(path+".model", "name one of evaluators.models: no judge has a model by default")
	default:
		b.Add(path+".model", "evaluators.models has no %.80q%s", spec.Model, suggest.Hint(spec.Model, names))
	}
	asked := cmp.Or(e.model, &model{Model: judge.Model{}.WithDefaults()}).Model
	compiled, problems := judge.Compile(spec.Spec, *asked.MaxInputBytes)
	b.Nest(path, problems)
	e.Type, e.Model, e.judge, e.revision = compiled.Name, asked.Name, compiled, xxh3.HashString(compiled.Definition()+" "+asked.Model)
}
