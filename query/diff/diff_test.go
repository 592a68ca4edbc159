package diff

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

func asks(tool string) Step {
	return Step{Kind: "llm", Model: "m", Action: tool, Tokens: 10, Cost: 1e6}
}
func answers(text string) Step { return Step{Kind: "llm", Model: "m", Answer: text} }
func runs(tool, arguments string) Step {
	return Step{Kind: "tool", Name: tool, Arguments: arguments, Result: "ok"}
}

func brief(al Alignment) string {
	var lines []string
	for i, pair := range al.Pairs {
		line := strings.Join(append([]string{pair.Change, pair.Step().Kind + pair.Step().Name}, pair.Changed...), " ")
		if pair.Loop != nil {
			line += fmt.Sprint(" x", pair.Loop.Rounds, map[bool]string{true: "~"}[pair.Loop.Varies])
		}
		if al.Divergence != nil && *al.Divergence == i {
			line = ">" + line
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, ", ")
}

func TestRunsAreAlignedAsAReaderWould(t *testing.T) {
	round := []Step{asks("A"), runs("A", "1")}
	healthy := append(slices.Clone(round), answers("done"))
	var groping []Step
	for i := range 5 {
		groping = append(groping, asks("A"), runs("A", fmt.Sprint(i+1)))
	}
	failing := runs("A", "1")
	failing.Result, failing.Error = "", "timeout"
	swapped := answers("finished")
	swapped.Model = "other"
	for _, test := range []struct {
		name string
		b    []Step
		want string
	}{
		{"equal", healthy, "same llm, same toolA, same llm"},
		{"a loop", append(slices.Repeat(round, 60), answers("I give up")), "same llm, same toolA, >added llm x59, added toolA x59, changed llm answer"},
		{"a loop that is still running", slices.Repeat(round, 60), "same llm, same toolA, >changed llm action answer, added toolA x58, added llm x58, added toolA"},
		{"a loop in other words", append(groping, answers("done")), "same llm, same toolA, >added llm x4, added toolA x4~, same llm"},
		{"a skipped tool", []Step{answers("done")}, ">missing llm, missing toolA, same llm"},
		{"another tool", []Step{asks("B"), runs("B", "1"), answers("done")}, ">changed llm action, missing toolA, added toolB, same llm"},
		{"an error", []Step{asks("A"), failing, swapped}, "same llm, >changed toolA result error, changed llm model answer"},
		{"only wording", append(slices.Clone(round), answers("finished")), "same llm, same toolA, >changed llm answer"},
	} {
		if got := brief(Align(healthy, test.b)); got != test.want {
			t.Errorf("%s gives\n%s\nwant\n%s", test.name, got, test.want)
		}
	}
}

func TestOnlyAnotherSnapshotIsAChangeOfModel(t *testing.T) {
	for asked, answered := range map[string]string{
		"gpt-4": "gpt-4-0613", "claude-3-5-sonnet-latest": "claude-3-5-sonnet-20241022", "gemini-2.0-flash": "gemini-2.0-flash-001",
	} {
		if got := brief(Align([]Step{{Kind: "llm", Model: answered}}, []Step{{Kind: "llm", Model: asked}})); got != "same llm" {
			t.Errorf("%s gives %q", asked, got)
		}
	}
	baseline := []Step{{Kind: "llm", Model: "gpt-4o-2024-05-13"}}
	for step, want := range map[Step]string{
		{Kind: "llm", Model: "gpt-4o", Error: "timeout"}: ">changed llm error",
		{Kind: "llm", Model: "gpt-4o-2024-08-06"}:        ">changed llm model",
		{Kind: "llm", Model: "gpt-4o-mini"}:              ">changed llm model",
	} {
		if got := brief(Align(baseline, []Step{step})); got != want {
			t.Errorf("%s gives %q, want %q", step.Model, got, want)
		}
	}
}

func TestToolsThatRanAtOnceMayStartInAnyOrder(t *testing.T) {
	at := func(step Step, ms time.Duration) Step {
		step.Start, step.DurationMS = time.Unix(0, 0).Add(ms*time.Millisecond), 10
		return step
	}
	a := []Step{at(runs("A", ""), 0), at(runs("B", ""), 1)}
	if got := Align(a, []Step{at(runs("B", ""), 0), at(runs("A", ""), 1)}); got.Divergence != nil {
		t.Error(brief(got))
	}
	if got := Align(a, []Step{at(runs("B", ""), 0), at(runs("A", ""), 20)}); got.Divergence == nil {
		t.Error("tools that ran in turn were reordered")
	}
}

func randomRun(random *rand.Rand, length int) (steps []Step) {
	for len(steps) < length {
		tool := fmt.Sprint(random.IntN(3))
		steps = append(steps, slices.Repeat([]Step{asks(tool), runs(tool, fmt.Sprint(random.IntN(2)))}, 1+random.IntN(4))...)
	}
	return steps
}

func TestEveryStepAndItsCostIsInOnePair(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		a, b := randomRun(random, random.IntN(40)), randomRun(random, random.IntN(40))
		got := Align(a, b)
		var tokensA, tokensB int64
		for _, pair := range got.Pairs {
			if pair.A != nil {
				tokensA += pair.A.Tokens
			}
			if pair.B != nil {
				tokensB += pair.B.Tokens
			}
		}
		paired := got.Counts.Same + got.Counts.Changed
		if paired+got.Counts.Missing != len(a) || paired+got.Counts.Added != len(b) || tokensA != int64(5*len(a)) || tokensB != int64(5*len(b)) {
			t.Fatalf("%d and %d steps give %+v with %d and %d tokens", len(a), len(b), got.Counts, tokensA, tokensB)
		}
	}
}

func TestVeryLongRunsGiveABoundedAnswer(t *testing.T) {
	var a []Step
	for i := range 20_000 {
		a = append(a, runs("A", fmt.Sprint(i)))
	}
	b := slices.Insert(slices.Clone(a), 15_000, runs("B", ""))
	if got := Align(a, b); brief(got) != "same toolA, same toolA, >added toolB, same toolA, same toolA" || got.Approximate || got.Omitted != len(b)-5 {
		t.Errorf("one added step gives %.200s, with %d left out", brief(got), got.Omitted)
	}
	if got := Align(a[:5000], a[5000:10_000]); len(got.Pairs) != MaxPairs || !got.Approximate || got.Counts.Changed != 5000 {
		t.Errorf("runs with nothing in common give %d pairs and %+v", len(got.Pairs), got.Counts)
	}
}

func TestLongTextsAreCutAroundTheirDifference(t *testing.T) {
	margin := strings.Repeat("я", 5000)
	pair := Align([]Step{runs("A", margin+"old"+margin)}, []Step{runs("A", margin+"new")}).Pairs[0]
	if a, b := pair.A.Arguments, pair.B.Arguments; !strings.Contains(a, "old") || !strings.HasSuffix(b, "new") || len(a) > maxText+10 || !utf8.ValidString(a+b) {
		t.Errorf("got %q and %q", a, b)
	}
}
