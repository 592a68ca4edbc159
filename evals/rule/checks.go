package rule

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"spanledger/query"
	"spanledger/schema"
)

const truncated = "the run has more spans than a summary covers"

func pass() schema.Verdict { return schema.Verdict{Outcome: schema.OutcomePassed, Value: 1} }

func fail(format string, args ...any) schema.Verdict {
	return schema.Verdict{Outcome: schema.OutcomeFailed, Reason: fmt.Sprintf(format, args...)}
}

func oneLine(text string) string {
	return fmt.Sprintf("%.500s", strings.Join(strings.Fields(text), " "))
}

// faultsOf sorts what the library lists in no fixed order, after a line that names the schema.
func faultsOf(invalid error) string {
	faults := strings.Split(invalid.Error(), "\n")[1:]
	for i, fault := range faults {
		faults[i] = strings.TrimLeft(fault, " -")
	}
	slices.Sort(faults)
	return oneLine(strings.Join(faults, "; "))
}

func schemaCheck(compiled *jsonschema.Schema) func(string) schema.Verdict {
	return func(answer string) schema.Verdict {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(answer))
		if err != nil {
			return fail("The answer is not JSON.")
		}
		if err := compiled.Validate(value); err != nil {
			return fail("The answer does not fit the schema: %s.", faultsOf(err))
		}
		return pass()
	}
}

func patternCheck(pattern *regexp.Regexp, wanted bool) func(string) schema.Verdict {
	return func(answer string) schema.Verdict {
		switch found := pattern.MatchString(answer); {
		case found == wanted:
			return pass()
		case found:
			return fail("The answer matches the forbidden pattern %.200s.", pattern)
		default:
			return fail("The answer does not match %.200s.", pattern)
		}
	}
}

func toolCheck(required, forbidden []string) func(*query.Outline) schema.Verdict {
	return func(run *query.Outline) schema.Verdict {
		called, asked := map[string]bool{}, false
		for _, call := range run.Calls {
			if call.Kind == "tool" {
				called[call.Tool] = true
			}
			asked = asked || strings.HasPrefix(strings.ToLower(call.FinishReason), "tool") || call.FinishReason == "function_call"
		}
		used := slices.DeleteFunc(slices.Clone(forbidden), func(tool string) bool { return !called[tool] })
		unused := slices.DeleteFunc(slices.Clone(required), func(tool string) bool { return called[tool] })
		switch {
		case len(used) > 0:
			return fail("The run called %s, which is forbidden.", strings.Join(used, ", "))
		case len(unused)+len(forbidden) == 0:
			return pass()
		case run.Truncated:
			return schema.Skipped(truncated)
		case asked && len(called) == 0:
			return schema.Skipped("a model asked for tools, but no span records their execution")
		case len(unused) > 0:
			return fail("The run never called %s.", strings.Join(unused, ", "))
		default:
			return pass()
		}
	}
}

func stepCheck(limit int64) func(*query.Outline) schema.Verdict {
	return func(run *query.Outline) schema.Verdict {
		switch {
		case run.Steps > limit:
			return fail("The run took %d steps, and the limit is %d.", run.Steps, limit)
		case run.Truncated:
			return schema.Skipped(truncated)
		default:
			return pass()
		}
	}
}

func costCheck(limit float64) func(*query.Outline) schema.Verdict {
	dollars := func(usd float64) string { return "$" + strconv.FormatFloat(usd, 'f', -1, 64) }
	return func(run *query.Outline) schema.Verdict {
		switch {
		case run.CostUSD > limit:
			return fail("The run cost %s, and the limit is %s.", dollars(run.CostUSD), dollars(limit))
		case run.Truncated:
			return schema.Skipped(truncated)
		case run.UnpricedCalls+run.CallsWithoutUsage > 0:
			return schema.Skipped("some of the run's calls have no price or no usage")
		default:
			return pass()
		}
	}
}
