// Package rule holds the evaluators that need no model. It is pure.
package rule

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"spanledger/evals/transcript"
	"spanledger/internal/config"
	"spanledger/query"
	"spanledger/schema"
)

// Spec is a rule as it is written. A run passes if it passes every check that is set.
type Spec struct {
	JSONSchema       any      `yaml:"json_schema" help:"A JSON Schema that the final answer must fit, as YAML or as JSON text."`
	Pattern          string   `yaml:"pattern" help:"A regular expression that the final answer must contain."`
	ForbiddenPattern string   `yaml:"forbidden_pattern" help:"A regular expression that the final answer must not contain."`
	RequiredTools    []string `yaml:"required_tools" help:"Tools that the run must call."`
	ForbiddenTools   []string `yaml:"forbidden_tools" help:"Tools that the run must not call."`
	MaxSteps         *int64   `yaml:"max_steps" help:"The most steps that the run may take."`
	MaxCostUSD       *float64 `yaml:"max_cost_usd" help:"The most that the run may cost."`
}

// Rule is a Spec that is ready to run.
type Rule struct {
	onOutline []func(*query.Outline) schema.Verdict
	onAnswer  []func(answer string) schema.Verdict
}

// Compile checks a rule.
func Compile(spec Spec) (*Rule, config.Problems) {
	r := &Rule{}
	var problems config.Problems
	r.compileAnswerChecks(spec, &problems)
	if len(spec.RequiredTools)+len(spec.ForbiddenTools) > 0 {
		r.onOutline = append(r.onOutline, toolCheck(spec.RequiredTools, spec.ForbiddenTools))
	}
	for _, tool := range spec.RequiredTools {
		if slices.Contains(spec.ForbiddenTools, tool) {
			problems.Add("forbidden_tools", "%.80q is required too, so no run could pass", tool)
		}
	}
	if spec.MaxSteps != nil {
		if r.onOutline = append(r.onOutline, stepCheck(*spec.MaxSteps)); *spec.MaxSteps < 0 {
			problems.Add("max_steps", "must not be negative")
		}
	}
	if spec.MaxCostUSD != nil {
		if r.onOutline = append(r.onOutline, costCheck(*spec.MaxCostUSD)); *spec.MaxCostUSD < 0 {
			problems.Add("max_cost_usd", "must not be negative")
		}
	}
	if len(problems)+len(r.onOutline)+len(r.onAnswer) == 0 {
		problems.Add("", "checks nothing: set json_schema, pattern, forbidden_pattern, required_tools, forbidden_tools, max_steps or max_cost_usd")
	}
	return r, problems
}

func (r *Rule) compileAnswerChecks(spec Spec, problems *config.Problems) {
	addPattern := func(key, pattern string, wanted bool) {
		if compiled, err := regexp.Compile(pattern); err != nil {
			problems.Add(key, "%.300v", err)
		} else if pattern != "" {
			r.onAnswer = append(r.onAnswer, patternCheck(compiled, wanted))
		}
	}
	addPattern("pattern", spec.Pattern, true)
	addPattern("forbidden_pattern", spec.ForbiddenPattern, false)
	if spec.JSONSchema == nil {
		return
	}
	if compiled, err := compileSchema(spec.JSONSchema); err != nil {
		problems.Add("json_schema", "%s", oneLine(err.Error()))
	} else {
		r.onAnswer = append(r.onAnswer, schemaCheck(compiled))
	}
}

func compileSchema(written any) (*jsonschema.Schema, error) {
	text, err := json.Marshal(written)
	if err != nil {
		return nil, err
	}
	if literal, ok := written.(string); ok {
		text = []byte(literal)
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, errors.New("must be the schema itself, as YAML or as JSON text")
	}
	const name = "schema:///json_schema"
	compiler := jsonschema.NewCompiler()
	// With no loaders, a $ref reads no file and no address.
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	if err := compiler.AddResource(name, document); err != nil {
		return nil, err
	}
	compiled, err := compiler.Compile(name)
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		return nil, errors.New("is not a valid JSON Schema: " + faultsOf(invalid.Err))
	}
	return compiled, err
}

// ReadsContent reports whether Check needs a transcript.
func (r *Rule) ReadsContent() bool { return len(r.onAnswer) > 0 }

// Check fails a run that fails any check. Otherwise, if some check cannot tell, there is no verdict.
func (r *Rule) Check(outline *query.Outline, run *transcript.Transcript) schema.Verdict {
	var verdicts []schema.Verdict
	for _, check := range r.onOutline {
		verdicts = append(verdicts, check(outline))
	}
	for _, check := range r.onAnswer {
		switch {
		case run.Missing != "":
			verdicts = append(verdicts, schema.Skipped(run.Missing))
		case run.Answer() == "":
			verdicts = append(verdicts, schema.Skipped(transcript.NoAnswer))
		default:
			verdicts = append(verdicts, check(run.Answer()))
		}
	}
	combined := pass()
	var faults []string
	for _, verdict := range verdicts {
		switch verdict.Outcome {
		case schema.OutcomeFailed:
			faults = append(faults, verdict.Reason)
		case schema.OutcomeSkipped:
			combined = verdict
		}
	}
	if len(faults) > 0 {
		return fail("%s", strings.Join(faults, " "))
	}
	return combined
}
