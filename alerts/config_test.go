package alerts_test

import (
	"path/filepath"
	"strings"
	"testing"

	"spanledger/schema"
)

func TestEveryMistakeHasItsLine(t *testing.T) {
	const text = `# Alerts
alerts:
  interval: 0s
  receivers:
    - name: ops
      type: webhok
      url: http://127.0.0.1:1/hunter2
  rules:
    - {name: a, trace: stepz > 20, notify: [opz]}
    -
    - name: a
      metric: cost_usd

      window: 5 minutes
  default_pack:
    disable: [runaway-step]
    override:
      runaway-cost:
        idle: soon
`
	want := []string{
		":3: alerts.interval: must be", `:6: alerts.receivers[0].type: "webhok"`, `:9: alerts.rules[0].trace: unknown field "stepz"`,
		`:9: alerts.rules[0].notify: there is no receiver "opz" (did you mean "ops"?)`, ":11: alerts.rules[1].name: another rule",
		":11: alerts.rules[1]: a metric rule needs above or below", ":14: alerts.rules[1].window: expected a duration",
		`:16: alerts.default_pack.disable: there is no default rule "runaway-step"`, ":19: alerts.default_pack.override.runaway-cost.idle",
	}
	for _, saved := range []string{text, "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")} {
		path := writeConfig(t, filepath.Join(t.TempDir(), "config.yaml"), saved)
		got := strings.Split(must(loadConfig(path)).Check(path).Error(), "\n")
		for i := range want {
			if len(got) != len(want) || !strings.HasPrefix(got[i], path+want[i]) {
				t.Fatalf("want %q as mistake %d of:\n%s", want[i], i+1, strings.Join(got, "\n"))
			}
		}
	}
}

func TestTheDefaultPackCanBeAdjusted(t *testing.T) {
	l := newLedger(t, `
  receivers: [{name: ops, type: webhook, url: "http://127.0.0.1:1"}, {name: pager, type: webhook, url: "http://127.0.0.1:1"}]
  rules: [{name: tool-loop, trace: tool_calls > 99}]
  default_pack:
    notify: [ops]
    disable: [unpriced-models]
    override: {runaway-cost: {trace: cost_usd > 50, notify: [pager]}, tool-failure-rate: {min_count: 0}}`)
	rules := func() map[string]string {
		found := map[string]string{}
		for _, r := range must(l.restart().Rules(t.Context(), schema.DefaultProject)).Rules {
			found[r.Name] = strings.Join(append([]string{r.Trace, r.Severity}, r.Notify...), "/")
		}
		return found
	}
	if got := rules(); len(got) != 1 {
		t.Errorf("with the pack off by default, got %v", got)
	}
	l.options.DefaultPack = true
	got := rules()
	if len(got) != 12 || got["runaway-cost"] != "cost_usd > 50/critical/pager" || got["tool-loop"] != "tool_calls > 99/warning" ||
		got["tool-failure-rate"] != "/error/ops" || got["unpriced-models"] != "" {
		t.Errorf("got %v", got)
	}
	writeConfig(t, l.options.ConfigPath, "alerts: {default_pack: {enabled: false}}")
	if got := rules(); len(got) != 0 {
		t.Errorf("with the pack switched off, got %v", got)
	}
}
