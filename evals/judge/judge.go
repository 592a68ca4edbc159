// Package judge has a model grade a run: it writes the prompt, sends it, and reads the reply.
package judge

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"spanledger/evals/transcript"
	"spanledger/internal/config"
	"spanledger/schema"
)

const (
	worst, best   = 1, 5
	defaultPassAt = 0.75
)

// wrapping is what models put around their JSON: their thinking before it, and a code fence.
var wrapping = regexp.MustCompile("(?s)^\\s*(?:<think>.*?</think>)?\\s*(?:```(?:json)?)?(.*?)(?:```)?\\s*$")

// Spec is a judge as it is written.
type Spec struct {
	Judge  string   `yaml:"judge" help:"A shipped judge: faithfulness, groundedness, relevance, plan_drift or memory."`
	Prompt string   `yaml:"prompt" help:"Your own question about the run, in place of a shipped judge."`
	PassAt *float64 `yaml:"pass_at" help:"The least score, from 0 to 1, that passes (default 0.75)."`
}

// Judge is a Spec that is ready to run.
type Judge struct {
	// Name is that of the shipped judge, or "custom".
	Name string
	criterion
	passAt   float64
	maxBytes int
}

// Compile checks a judge whose prompts may have maxBytes.
func Compile(spec Spec, maxBytes int) (*Judge, config.Problems) {
	var problems config.Problems
	j := &Judge{Name: spec.Judge, criterion: shipped()[spec.Judge], passAt: *cmp.Or(spec.PassAt, new(defaultPassAt)), maxBytes: maxBytes}
	names, own := slices.Sorted(maps.Keys(shipped())), strings.TrimSpace(spec.Prompt)
	switch {
	case (spec.Judge == "") == (own == ""):
		problems.Add("", "set either judge (%s) or prompt", strings.Join(names, ", "))
	case own == "":
		problems.OneOf("judge", spec.Judge, names...)
	case len(own) > maxBytes/4:
		problems.Add("prompt", "takes over a quarter of the model's max_input_bytes, which leaves too little for the run")
	default:
		j.Name, j.criterion = "custom", custom(own)
	}
	if j.passAt <= 0 || j.passAt > 1 {
		problems.Add("pass_at", "must be above 0 and at most 1: the grades 1 to 5 become the scores 0, 0.25, 0.5, 0.75 and 1")
	}
	return j, problems
}

// Definition changes whenever the same reply to the same run would mean something else.
func (j *Judge) Definition() string { return fmt.Sprint(j.question, j.passAt) }

// Prompt writes the question about a run or, if there is nothing to judge, says why.
func (j *Judge) Prompt(run *transcript.Transcript) (prompt Prompt, skip string) {
	if run.Missing != "" {
		return prompt, run.Missing
	}
	if skip = j.lacks(run); skip != "" {
		return prompt, skip
	}
	prompt, fits := j.write(run, j.maxBytes)
	if !fits {
		return prompt, "the run has too many steps for max_input_bytes"
	}
	return prompt, ""
}

// Read turns a reply into a verdict. Anything but one JSON object with a whole grade on the scale is an error.
func (j *Judge) Read(prompt Prompt, reply Reply) schema.Verdict {
	text := wrapping.FindStringSubmatch(reply.Text)[1]
	fault := func(reason string) schema.Verdict {
		return schema.Verdict{Outcome: schema.OutcomeError, Reason: reason}
	}
	grade, reason := gjson.Get(text, "score"), gjson.Get(text, "reason")
	switch valid := gjson.Valid(text) && gjson.Parse(text).IsObject(); {
	case !valid && reply.Cut:
		return fault("the reply was cut off at max_output_tokens")
	case !valid:
		return fault("the reply is not a JSON object")
	case grade.Type != gjson.Number:
		return fault("the reply has no number as its score")
	case grade.Num < worst || grade.Num > best || grade.Num != float64(grade.Int()):
		return fault("the reply's score is not a whole number from 1 to 5")
	}
	verdict := schema.Verdict{Outcome: schema.OutcomeFailed, Value: (grade.Num - worst) / (best - worst), Reason: fmt.Sprintf("%.800s", strings.TrimSpace(reason.Str))}
	if verdict.Value >= j.passAt {
		verdict.Outcome = schema.OutcomePassed
	}
	if prompt.Shortened {
		verdict.Reason = strings.TrimSpace(verdict.Reason + " (Judged on a shortened record.)")
	}
	return verdict
}
