// Package diff aligns the steps of two runs, and says where and how they differ. It is pure.
package diff

import (
	"cmp"
	"slices"
	"time"

	"spanledger/schema"
)

// The ways in which a pair of steps can stand.
const (
	Same    = "same"
	Changed = "changed"
	// Added is a step that only the second run has, and Missing one that only the first has.
	Added   = "added"
	Missing = "missing"
)

// MaxPairs is the most pairs in an alignment.
const MaxPairs = 1000

// Step is one thing that a run did.
type Step struct {
	SpanID schema.SpanID `json:"span_id"`
	Number uint32        `json:"step" doc:"The position in the run. What is no step itself has the number of the step before it."`
	Kind   string        `json:"kind" enum:"llm,embedding,usage,thought,tool,guardrail,retrieval,memory,agent"`
	Agent  string        `json:"agent,omitempty"`
	Name   string        `json:"name,omitempty" doc:"The tool, guardrail, retrieval, memory or failed agent."`

	Model     string `json:"model,omitempty"`
	Prompt    string `json:"prompt,omitempty" doc:"The instructions and the user's words that were new at this call."`
	Action    string `json:"action,omitempty" doc:"The tools that a model asked for, or a guardrail's verdict."`
	Answer    string `json:"answer,omitempty" doc:"What a model wrote."`
	Arguments string `json:"arguments,omitempty"`
	Result    string `json:"result,omitempty"`
	Error     string `json:"error,omitempty"`

	Tokens        int64   `json:"total_tokens"`
	CostUSD       float64 `json:"cost_usd"`
	UnpricedCalls int64   `json:"unpriced_calls,omitempty"`
	DurationMS    float64 `json:"duration_ms"`

	// Cost is what CostUSD is worked out from.
	Cost  schema.Money `json:"-"`
	Start time.Time    `json:"-"`
}

// Field is one aspect of a step that is compared.
type Field struct {
	Name, Text string
	// Wording says that the field differs between nearly any two runs, and so is no sign of their parting.
	Wording bool
}

const fieldCount = 7

// Fields lists what is compared.
func (s *Step) Fields() [fieldCount]Field {
	return [...]Field{
		{"model", s.Model, false}, {"prompt", s.Prompt, true}, {"action", s.Action, false}, {"answer", s.Answer, true},
		{"arguments", s.Arguments, false}, {"result", s.Result, false}, {"error", s.Error, false},
	}
}

// Pair is a step of one run beside its counterpart, if any, in the other.
type Pair struct {
	Change  string   `json:"change" enum:"same,changed,added,missing" doc:"Only b has an added step, and only a has a missing one."`
	A       *Step    `json:"a,omitempty"`
	B       *Step    `json:"b,omitempty"`
	Changed []string `json:"changed,omitempty" doc:"The fields that differ."`
	Loop    *Loop    `json:"loop,omitempty" doc:"The pair stands for every round of a loop: its texts are the first round's, and its figures are sums."`
}

// Loop says that some pairs in a row are the body of a loop.
type Loop struct {
	Rounds   int  `json:"rounds"`
	Length   int  `json:"length" doc:"The number of pairs in the body."`
	Position int  `json:"position" doc:"This pair's place in the body, from 0."`
	Varies   bool `json:"varies" doc:"The step is not the same in every round."`
}

// StepCounts counts pairs of steps, with every round of a loop.
type StepCounts struct {
	Same    int `json:"same"`
	Changed int `json:"changed"`
	Added   int `json:"added"`
	Missing int `json:"missing"`
}

// Alignment is two runs side by side.
type Alignment struct {
	Pairs       []Pair     `json:"steps"`
	Divergence  *int       `json:"divergence" doc:"The index in steps at which the runs first act differently or, if they never do, are first worded differently. It is null for equal runs."`
	Counts      StepCounts `json:"counts"`
	Omitted     int        `json:"omitted,omitempty" doc:"How many pairs are left out of a very long answer: first equal ones, then the last."`
	Approximate bool       `json:"approximate,omitempty" doc:"The runs are so long that they were aligned piece by piece, or without some of their texts."`
}

// Align compares run b with run a. Steps are given in the order of the trace's tree.
func Align(a, b []Step) Alignment {
	var aligner aligner
	datedA, datedB := snapshots(a), snapshots(b)
	aligner.align(sketches(a, datedA, datedB), sketches(b, datedB, datedA))
	alignment := Alignment{Approximate: aligner.split}
	counts := map[string]*int{
		Same: &alignment.Counts.Same, Changed: &alignment.Counts.Changed, Added: &alignment.Counts.Added, Missing: &alignment.Counts.Missing,
	}
	for _, match := range aligner.matches {
		*counts[match.change()]++
	}
	alignment.keep(foldLoops(aligner.matches))
	return alignment
}

// keep takes as many pairs as fit, and always the point of divergence.
func (al *Alignment) keep(pairs []Pair) {
	divergence := slices.IndexFunc(pairs, Pair.diverges)
	if divergence < 0 {
		divergence = slices.IndexFunc(pairs, func(p Pair) bool { return p.Change != Same })
	}
	al.Pairs = []Pair{}
	for i, pair := range pairs {
		distance := i - max(divergence, 0)
		telling := distance >= -2 && (distance <= 2 || pair.diverges())
		if len(al.Pairs) == MaxPairs || len(pairs) > MaxPairs && !telling {
			al.Omitted++
			continue
		}
		if i == divergence {
			al.Divergence = new(len(al.Pairs))
		}
		al.Pairs = append(al.Pairs, pair.finished())
	}
}

func (p Pair) diverges() bool {
	if p.Change != Changed {
		return p.Change != Same
	}
	for _, field := range p.A.Fields() {
		if !field.Wording && slices.Contains(p.Changed, field.Name) {
			return true
		}
	}
	return false
}

// Step is the pair's step in the second run, or else in the first.
func (p Pair) Step() *Step { return cmp.Or(p.B, p.A) }

// finished prices the pair's steps and shortens their texts.
func (p Pair) finished() Pair {
	a, b := cmp.Or(p.A, &Step{}), cmp.Or(p.B, &Step{})
	a.CostUSD, b.CostUSD = a.Cost.USD(), b.Cost.USD()
	for _, texts := range [][2]*string{
		{&a.Prompt, &b.Prompt}, {&a.Action, &b.Action}, {&a.Answer, &b.Answer},
		{&a.Arguments, &b.Arguments}, {&a.Result, &b.Result}, {&a.Error, &b.Error},
	} {
		*texts[0], *texts[1] = Excerpts(*texts[0], *texts[1], maxText)
	}
	return p
}
