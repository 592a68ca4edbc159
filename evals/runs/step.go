package runs

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"spanledger/query/diff"
)

// MaxExplained is how many regressions have their traces read, to find the step that changed.
const MaxExplained = 20

// StepChange is the step at which two trials part.
type StepChange struct {
	Step     uint32 `json:"step"`
	Kind     string `json:"kind"`
	Name     string `json:"name,omitempty" doc:"The tool, model, guardrail or agent."`
	Change   string `json:"change" enum:"changed,added,missing"`
	Field    string `json:"field,omitempty" doc:"What changed, such as arguments, result or the tool itself."`
	Baseline string `json:"baseline,omitempty"`
	Run      string `json:"run,omitempty"`
}

// FirstChange finds where the trials of an alignment part, or returns nil if they never do.
func FirstChange(alignment diff.Alignment) *StepChange {
	if alignment.Divergence == nil {
		return nil
	}
	pair := alignment.Pairs[*alignment.Divergence]
	step := pair.Step()
	change := &StepChange{Step: step.Number, Kind: step.Kind, Name: cmp.Or(step.Name, step.Model, step.Agent), Change: pair.Change}
	if other := replacement(alignment.Pairs[*alignment.Divergence:]); other != nil {
		change.Change, change.Field, change.Baseline, change.Run = diff.Changed, step.Kind, step.Name, other.Name
		return change
	}
	if pair.Change == diff.Added && step.Error != "" {
		change.Field = "error"
		_, change.Run = diff.Excerpts("", step.Error, maxText)
	}
	// What a step did says more than how it was worded.
	for _, wording := range []bool{false, true} {
		for i, field := range step.Fields() {
			if field.Wording == wording && slices.Contains(pair.Changed, field.Name) {
				change.Field = field.Name
				change.Baseline, change.Run = diff.Excerpts(pair.A.Fields()[i].Text, field.Text, maxText)
				return change
			}
		}
	}
	return change
}

// replacement is the step that the run took in place of the first pair's missing one: a new step, or one that has
// changed places with it.
func replacement(pairs []diff.Pair) *diff.Step {
	next := slices.IndexFunc(pairs, func(p diff.Pair) bool { return p.B != nil })
	if pairs[0].Change != diff.Missing || next < 0 {
		return nil
	}
	missing, taken := pairs[0].A, pairs[next].B
	moved := slices.ContainsFunc(pairs, func(p diff.Pair) bool {
		return p.Change == diff.Added && p.B.Kind == missing.Kind && p.B.Name == missing.Name
	})
	if taken.Kind != missing.Kind || taken.Name == missing.Name || pairs[next].Change != diff.Added && !moved {
		return nil
	}
	return taken
}

func (c StepChange) String() string {
	place := "before step 1"
	if c.Step > 0 {
		place = fmt.Sprintf("step %d", c.Step)
	}
	step := place + ", " + strings.TrimSpace(c.Kind+" "+c.Name)
	switch c.Change {
	case diff.Added:
		if c.Run != "" {
			return step + ": only the run has it, and it failed with " + quoted(c.Run)
		}
		return step + ": only the run has it"
	case diff.Missing:
		return step + ": only the baseline has it"
	default:
		return fmt.Sprintf("%s: %s changed from %s to %s", step, c.Field, quoted(c.Baseline), quoted(c.Run))
	}
}

func quoted(text string) string {
	if text == "" {
		return "nothing"
	}
	return "“" + text + "”"
}
