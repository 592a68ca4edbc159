package online

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestEveryMistakeIsReportedWithItsLine(t *testing.T) {
	c, path := load(t, `
models:
  - {name: a, model: x, api_key: "sk-\nsecret"}
  - {name: a, url: "ftp://secret", model: x, daily_usd: 0}
rules:
  - {name: empty}
  - {name: "bad\tname", pattern: "(", sample: 10}
  - {name: empty, max_steps: 3, filter: agnet == "x"}
  - {name: file, json_schema: {$ref: other.json}}
judges:
  - {name: j, judge: relevant, model: b}
  - {name: k, judge: memory, prompt: both, pass_at: 4}`)
	_, err := c.Check(path)
	if err == nil || strings.Contains(err.Error(), "secret") {
		t.Fatalf("got %v", err)
	}
	for _, want := range []string{
		":3: evaluators.models[0].url", ":3: evaluators.models[0].api_key", ":4: evaluators.models[1].name", ":4: evaluators.models[1].daily_usd",
		":6: evaluators.rules[0]: checks nothing", ":7: evaluators.rules[1].name", ":7: evaluators.rules[1].pattern", ":7: evaluators.rules[1].sample",
		":8: evaluators.rules[2].name", ":8: evaluators.rules[2].filter", ":9: evaluators.rules[3].json_schema",
		":11: evaluators.judges[0].judge", ":11: evaluators.judges[0].model", ":12: evaluators.judges[1]: set either",
		":12: evaluators.judges[1].model", ":12: evaluators.judges[1].pass_at",
	} {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("%q is not in\n%v", want, err)
		}
	}
}

func TestTheManualsExamplesAreValid(t *testing.T) {
	examples := regexp.MustCompile("(?s)```yaml\nevaluators:\n(.*?)```").FindAllStringSubmatch(string(must(os.ReadFile("../../docs/evaluators.md"))), -1)
	if len(examples) == 0 {
		t.Fatal("the manual has no example")
	}
	for _, example := range examples {
		c, path := load(t, strings.NewReplacer("\n  ", "\n", "${", "$${").Replace(example[1]))
		if definitions, err := c.Check(path); err != nil || len(definitions) == 0 {
			t.Errorf("%d evaluators, and %v, in\n%s", len(definitions), err, example[1])
		}
	}
}
