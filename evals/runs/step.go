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
	if next := *alignment.Divergence + 1; pair.Change == diff.Missing && next < len(alignment.Pairs) {
		if other := alignment.Pairs[next]; other.Change == diff.Added && other.B.Kind == step.Kind {
			change.Change, change.Field, change.Baseline, change.Run = diff.Changed, step.Kind, step.Name, other.B.Name
			return change
		}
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

func (c StepChange) String() string {
	step := fmt.Sprintf("step %d, %s", c.Step, strings.TrimSpace(c.Kind+" "+c.Name))
	switch c.Change {
	case diff.Added:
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
