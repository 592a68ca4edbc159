//go:build interop

package web_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"spanledger/internal/demo"
	"spanledger/schema"
)

// browser is a tab of a real Chromium.
type browser struct {
	*site
	ctx context.Context
}

func newBrowser(t testing.TB) browser {
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatal(err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1360, 900),
		chromedp.WSURLReadTimeout(2*time.Minute), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	for _, feature := range []string{"quic", "background-networking", "component-update", "sync"} {
		options = append(options, chromedp.Flag("disable-"+feature, true))
	}
	s := newSite(t)
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return browser{s, ctx}
}

func (b browser) act(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

func (b browser) open(path string) {
	b.Helper()
	b.act(chromedp.Navigate(b.base + path))
}

// leave does something that loads another page, and waits for that.
func (b browser) leave(step chromedp.Action[chromedp.Void]) {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, time.Minute)
	defer cancel()
	if answer, err := chromedp.RunResponse(ctx, step); err != nil || answer.Status != 200 {
		b.Fatalf("got %+v, %v", answer, err)
	}
}

func (b browser) expect(condition string) {
	b.Helper()
	if _, err := chromedp.Run(b.ctx, chromedp.Poll[bool]("!!("+condition+")", chromedp.WithPollingInterval(20*time.Millisecond))); err != nil {
		b.Fatalf("%s: %v, on %s: %.2000s", condition, err, b.read("location.href"), b.read("document.body.innerText"))
	}
}

func (b browser) read(expression string) string {
	return must(chromedp.Run(b.ctx, chromedp.Evaluate[string](expression)))
}

func (b browser) sees(selector, text string) {
	b.Helper()
	b.expect(fmt.Sprintf("document.querySelector(%q)?.innerText.includes(%q)", selector, text))
}

func TestFromTheDemosAlertToTheLoopInTwoClicksAndOnToADiff(t *testing.T) {
	b, anchor := newBrowser(t), time.Now()
	loading, loaded := context.WithCancel(t.Context())
	defer loaded()
	if err := demo.Run(loading, b.Pipe, schema.DefaultProject, anchor, loaded); err != nil {
		t.Fatal(err)
	}
	b.evaluate()
	runaway := demo.Incidents(anchor)[2]

	b.open("/alerts")
	b.leave(chromedp.Click(`[data-rule="runaway-steps"]`))
	b.act(chromedp.Click(`[data-finding="tool_loop"]`))
	b.sees("#span h2", runaway.Subject)
	b.sees("#span #arguments", "{")

	b.act(chromedp.KeyEvent(kb.Escape))
	b.leave(chromedp.Click("#compare"))
	b.sees(".pair.head > :first-child", runaway.Agent)
	b.expect(`document.querySelector("#divergence") && !document.querySelector(".pair.head > :first-child :is(.warn, .bad)")`)
	b.sees(".divider.loop", "rounds")
	b.expect(fmt.Sprintf(`[...document.querySelectorAll(".pair.looped")].some(pair => pair.innerText.includes(%q))`, runaway.Subject))
}

func TestMarkupShowsAsTextAndPagesFitAPhone(t *testing.T) {
	b := newBrowser(t)
	const inert = `!window.ran && !document.querySelector(".planted, script:not([src])")`
	b.act(chromedp.EmulateViewport(390, 800))
	paths := b.markupPaths()
	for _, path := range paths {
		b.open(path)
		b.sees("body", "<script>window.ran=1</script>")
		b.expect(inert + " && document.documentElement.scrollWidth <= 390")
	}
	r := markupRun(1)
	b.open(r.path())
	b.act(chromedp.KeyEvent("j"), chromedp.KeyEvent(kb.Enter))
	for _, span := range r.spans {
		b.sees("#span", span.SpanID.String())
		b.sees("#span h2", markup)
		b.expect(inert)
		b.act(chromedp.KeyEvent("j"))
	}
}

func TestTheKeyboardFindsARunAndSilencesItsAlert(t *testing.T) {
	b := newBrowser(t)
	r := newRun(1, "support", "user.id", "jack").poll("gpt-4o", slices.Repeat([]string{"queued"}, 8)...)
	b.Spans(r.spans...)
	b.evaluate()

	b.open("/")
	// Unlike a keyboard, chromedp types a key even if the page has taken it.
	b.leave(chromedp.KeyEvent("/" + kb.Backspace + "jack" + kb.Enter))
	b.leave(chromedp.KeyEvent("j" + kb.Enter))
	b.act(chromedp.KeyEvent("jjj" + kb.Enter))
	b.sees("#arguments", "P7")
	if address := b.read("location.href"); !strings.Contains(address, "span="+r.spans[2].SpanID.String()) {
		t.Errorf("the address %s does not name the span", address)
	}
	b.act(chromedp.KeyEvent(kb.Escape))
	b.expect(`document.getElementById("span").hidden && document.activeElement.innerText == "execute_tool track"`)

	b.open("/alerts")
	b.act(chromedp.Focus("#open summary"), chromedp.KeyEvent(kb.Enter), chromedp.Focus(`#open [name="comment"]`))
	b.leave(chromedp.KeyEvent("Known" + kb.Enter))
	b.sees("#open", "silenced")
}

func TestTenThousandSpansOpen(t *testing.T) {
	b, r := newBrowser(t), largeRun()
	b.Spans(r.spans...)
	b.open(r.path())
	b.sees(".stats", "10,000 spans")
}

func BenchmarkTenThousandSpansInABrowser(bench *testing.B) {
	b, r := newBrowser(bench), largeRun()
	b.Spans(r.spans...)
	for bench.Loop() {
		b.open(r.path())
		b.sees(".stats", "10,000 spans")
	}
}

func TestFromTheEvalRunsToTheStepThatChanged(t *testing.T) {
	b := newBrowser(t)
	b.evalRuns()
	b.open("/evals")
	b.act(chromedp.SendKeys(`.controls [name="id"]`, "pr/7"), chromedp.SendKeys(`[name="baseline"]`, "main"))
	b.leave(chromedp.Click(".controls button"))
	b.sees("#regressions", "tool track: result changed")
	// The row is one link, and the link to the diff must lie above it.
	b.leave(chromedp.Click("tbody .over"))
	b.sees(".pair.changed .b mark", "queued")
}
