package cli

import (
	"encoding/xml"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/alecthomas/kong"

	"spanledger/api"
	"spanledger/internal/testdb"
	"spanledger/internal/testpipe"
	"spanledger/query"
	"spanledger/schema"
	"spanledger/store"
)

// service is the API over the write path. before, if set, sees each request first, and may answer it.
type service struct {
	*testing.T
	*testpipe.Pipe
	conn   driver.Conn
	url    string
	mutex  sync.Mutex
	before func(http.ResponseWriter, *http.Request) (answered bool)
}

func newService(t *testing.T) *service {
	conn := testdb.Open(t)
	s, handler := &service{T: t, Pipe: testpipe.Start(t, conn), conn: conn}, api.New(api.Options{Reader: query.New(conn, query.Options{})})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		if s.before == nil || !s.before(w, r) {
			handler.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

// command returns what a command printed on each stream, and its exit code.
func (s *service) command(args ...string) (stdout, stderr string, code int) {
	var out, log strings.Builder
	parser := kong.Must(&Spanledger{}, kong.BindFor(s.Context()), kong.BindFor[io.Writer](&out), kong.Writers(&out, &log))
	command, err := parser.Parse(append(args, "--api", s.url))
	if err = usageError(err); err == nil {
		err = command.Run()
	}
	if err != nil {
		code = 1
		log.WriteString(err.Error())
	}
	if own, ok := errors.AsType[exitError](err); ok {
		code = own.code
	}
	return out.String(), log.String(), code
}

func (s *service) gate(want int, args ...string) string {
	s.Helper()
	stdout, stderr, code := s.command(append([]string{"gate"}, args...)...)
	if code != want {
		s.Errorf("%q exits %d, want %d:\n%s%s", args, code, want, stdout, stderr)
	}
	return stdout + stderr
}

func (s *service) says(text string, wants ...string) {
	s.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			s.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

// trial searches some times. An empty verdict leaves it unscored.
func trial(id byte, run, scenario string, searches int, passed string) []*schema.Span {
	spans := searchRun(id, searches, "support", "Done.")
	attrs := map[string]string{"eval.run_id": run, "eval.scenario": scenario}
	if passed != "" {
		attrs["eval.metric_name"], attrs["eval.passed"] = "ok "+scenario, passed
	}
	for key, value := range attrs {
		spans[0].Attrs = append(spans[0].Attrs, schema.Attr{Key: key, Value: schema.String(value)})
	}
	return spans
}

func TestTheGateWaitsOutEachStageOfARun(t *testing.T) {
	s := newService(t)
	s.Spans(slices.Concat(trial(1, "main", "a", 1, "true"), trial(2, "main", "a", 1, "true"), trial(3, "main", "b", 1, "true"))...)
	scored := trial(12, "pr/1 +%", "b", 1, "true")
	scored[0].End++
	stages := [][]*schema.Span{nil, trial(11, "pr/1 +%", "a", 1, "true"), nil, trial(12, "pr/1 +%", "b", 1, ""), scored, trial(13, "pr/1 +%", "a", 3, "false")}
	// Each look at the run finds one more stage. At the third the API is restarting, and at the fifth all passes so far.
	looks := 0
	s.before = func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.Contains(r.URL.Path, "pr/1") || looks == len(stages) {
			return false
		}
		if looks++; stages[looks-1] != nil {
			s.Spans(stages[looks-1]...)
		} else if looks > 1 {
			w.WriteHeader(http.StatusBadGateway)
			return true
		}
		return false
	}
	s.says(s.gate(1, "--run", "pr/1 +%", "--baseline", "main", "--settle", "0"), "waiting: no trace has the eval run id", "2 scenarios in 3 trials",
		"Regressed: “a”", "failed 1 of 2 trials; pass rate 100% → 50%", "first change: step 2, llm gpt-4o", "100% → 75%",
		s.url+"/traces/"+schema.TraceID{15: 2}.String()[:31], "/diff/"+schema.TraceID{15: 13}.String())
}

func TestTheGateWaitsForQuietAndForIngestion(t *testing.T) {
	s := newService(t)
	s.Spans(trial(1, "pr", "a", 1, "true")...)
	fresh := query.EvalRun{ReadAt: time.Now()}
	var report gateReport
	(&watch{GateCmd: &GateCmd{Settle: time.Minute, Timeout: time.Hour}}).awaitQuiet(&report.Decision, fresh, fresh.ReadAt.Add(-59*time.Second))
	s.says(strings.Join(report.Gaps, ""), "within the last 1m0s")
	s.gate(0, "--run", "pr", "--min-pass-rate", "100%", "--settle", "300ms")

	if err := store.New(s.conn).WriteProgress(t.Context(), []schema.SourceProgress{{
		Project: schema.DefaultProject, Source: "kafka", Watermark: time.Now().Add(-time.Minute), Heartbeat: time.Now(), Lag: 12,
	}}); err != nil {
		t.Fatal(err)
	}
	s.says(s.gate(2, "--run", "pr", "--min-pass-rate", "100%", "--timeout", "0"), "ingestion is behind by 12 records", "pass so far")
}

func TestAThinnedBaselineNamesNoStepAndMakesNoTestCase(t *testing.T) {
	s := newService(t)
	s.Spans(slices.Concat(trial(1, "main", "a", 1, "true"), trial(2, "pr", "a", 2, "false"))...)
	s.says(s.gate(1, "--run", "pr", "--baseline", "main", "--timeout", "0"), "first change")
	if err := s.conn.Exec(t.Context(), "INSERT INTO erased_traces (project, trace_id) SELECT 'default', unhex(?)", schema.TraceID{15: 1}.String()); err != nil {
		t.Fatal(err)
	}
	if printed := s.gate(1, "--run", "pr", "--baseline", "main", "--timeout", "0"); strings.Contains(printed, "first change") {
		t.Errorf("what is gone is named as a change:\n%s", printed)
	}
	_, log := s.dataset("--filter", "eval")
	s.says(log, "This trace was erased", "Wrote 1 test case,")
}

func TestTheGatesReportsKeepUsersTextAsText(t *testing.T) {
	const run = "::error::<img src=x> ``|[a](b) @all ]]> \u202e"
	const name = run + "\x1b[2J\n# b"
	s, dir := newService(t), t.TempDir()
	s.Spans(slices.Concat(trial(1, "main", name, 1, "true"), trial(2, "main", "b", 1, "true"), trial(3, run, name, 2, "false"), trial(4, run, "b", 1, "true"))...)
	junit, markdown := filepath.Join(dir, "gate.xml"), filepath.Join(dir, "gate.md")
	gate := func(want int, more ...string) (printed string, suite junitSuite, page string) {
		printed = s.gate(want, append(more, "--run", run, "--timeout", "0", "--junit", junit, "--markdown", markdown)...)
		encoded, _ := os.ReadFile(junit)
		written, _ := os.ReadFile(markdown)
		var suites junitSuites
		if err := xml.Unmarshal(encoded, &suites); err != nil {
			t.Fatal(err)
		}
		return printed, suites.Suites[0], string(written)
	}

	printed, suite, page := gate(1, "--baseline", "main")
	t.Log(printed, page)
	if suite.Tests != 4 || suite.Failures != 2 || !strings.HasPrefix(suite.Cases[2].Name, name[:30]) || !strings.Contains(suite.Cases[2].Failure.Text, "first change") {
		t.Errorf("got %+v", suite)
	}
	if strings.ContainsAny(printed+page, "\x1b\u202e") || regexp.MustCompile(`(?m)^\s*(::|# b)`).MatchString(printed+page) {
		t.Error("the name steers the terminal, or starts a line")
	}
	if outside := regexp.MustCompile("```.*?```").ReplaceAllString(page, ""); strings.Contains(outside, "<img") || strings.Contains(outside, "@all") {
		t.Errorf("the name is outside a code span:\n%s", outside)
	}
	if _, suite, _ = gate(0, "--baseline", "main", "--max-pass-rate-drop", "0.5"); suite.Failures+suite.Errors > 0 {
		t.Errorf("a run that passes has %+v", suite)
	}
	if _, suite, page = gate(2, "--baseline", "mian"); suite.Errors != 1 || !strings.Contains(page, "Release gate: cannot tell") {
		t.Errorf("a missing baseline gives %+v and %s", suite, page)
	}
	s.gate(2, "--run", "main", "--baseline", ".", "--min-pass-rate", "0%", "--timeout", "0")
	s.gate(2, "--run", "main", "--min-pass-rate", "0%", "--timeout", "0", "--junit", filepath.Join(junit, "gate.xml"))
	s.gate(0, "--run", "main", "--min-pass-rate", "0%", "--timeout", "0", "--junit", filepath.Join(dir, "new", "gate.xml"))
	s.says(s.gate(2, "--run", run, "--baseline", "main", "--scores", "ok b", "--timeout", "0"), "not scored: “::error")
}

func TestTheGateCannotTellAfterAMistake(t *testing.T) {
	s := &service{T: t, url: "http://127.0.0.1:0"}
	for flags, want := range map[string]string{
		"--baseline=main":                               "--run",
		"--run= --baseline=main":                        "--run is empty",
		"--run=pr --baseline= --min-pass-rate=1%":       "--baseline is empty",
		"--run=pr --baseline=pr":                        "the same run",
		"--run=pr":                                      "give --baseline",
		"--run=pr --min-pass-rate=1% --max-cost-rise=0": "give --baseline",
		"--run=pr --min-pass-rate=90":                   "percentage",
		"--run=pr --min-pass-rate=NaN%":                 "percentage",
		"--run=pr --min-pass-rate=101%":                 "at most 100%",
		"--run=pr --baseline=main --expect=0":           "at least 1",
		"--run=pr --baseline=main --timeout=5":          "duration",
		"--run=pr --baseline=m --max-score-drop=f1=NaN": "from 0 up",
		"--run=pr --baseline=main --max-drop=1%":        "unknown flag",
	} {
		s.says(s.gate(2, strings.Fields(flags)...), want)
	}
}
