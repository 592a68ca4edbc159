package e2e

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

func TestTheGatesExitCodes(t *testing.T) {
	t.Parallel()
	s := up(t, t.TempDir())
	for i, trial := range []struct {
		run, scenario, model string
		passed               bool
	}{
		{"main", "a", "gpt-4o-mini", true}, {"main", "b", "gpt-4o-mini", true},
		{"good", "a", "gpt-4o-mini", true}, {"good", "b", "gpt-4o-mini", true},
		{"wrong", "a", "gpt-4o-mini", true}, {"wrong", "b", "gpt-4o-mini", false},
		{"dear", "a", "gpt-4o", true}, {"dear", "b", "gpt-4o-mini", true},
		{"unpriced", "a", "home-made", true}, {"unpriced", "b", "gpt-4o-mini", true},
		{"short", "a", "gpt-4o-mini", true},
	} {
		attrs := fmt.Sprintf(`"attributes":[{"key":"eval.run_id","value":{"stringValue":%q}},{"key":"eval.scenario","value":{"stringValue":%q}},`+
			`{"key":"eval.metric_name","value":{"stringValue":"correct"}},{"key":"eval.passed","value":{"boolValue":%t}},`, trial.run, trial.scenario, trial.passed)
		s.send(t, strings.Replace(oneCall(i+1, trial.model), `"attributes":[`, attrs, 1))
	}
	expect := func(want int, says string, flags ...string) {
		t.Helper()
		stdout, stderr, err := run(t, "spanledger", append([]string{
			"gate", "--api", s.api, "--baseline", "main", "--max-pass-rate-drop", "2%", "--max-cost-rise", "20%",
		}, flags...)...)
		code := 0
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			code = exit.ExitCode()
		}
		if code != want || !strings.Contains(stdout+stderr, says) {
			t.Errorf("%v exits %d, want %d and %q:\n%s%s", flags, code, want, says, stdout, stderr)
		}
	}
	expect(0, "Verdict: PASS", "--run", "good", "--settle", "200ms")
	expect(1, "Regressed: “b”", "--run", "wrong", "--timeout", "0")
	expect(1, "model changed from “gpt-4o-mini” to “gpt-4o”", "--run", "dear", "--timeout", "0")
	expect(2, "no price", "--run", "unpriced", "--timeout", "0")
	expect(2, "missing from the run: “b”", "--run", "short", "--timeout", "600ms")
	expect(2, "no trace has the eval run id", "--run", "none", "--timeout", "0")
	expect(2, "--run")
	must(t, s.Stop())
	expect(2, "cannot reach the API", "--run", "good")
}
