package online

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"spanledger/internal/cases"
	"spanledger/internal/chtest"
	"spanledger/internal/config"
	"spanledger/internal/testdb"
	"spanledger/internal/testpipe"
	"spanledger/pipeline"
	"spanledger/query"
	"spanledger/schema"
	"spanledger/store"
)

func TestMain(m *testing.M) { chtest.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// rig is a database with a pipeline, on which managers come and go.
type rig struct {
	*testing.T
	conn   driver.Conn
	pipe   *testpipe.Pipe
	reader *query.Reader
	scores *pipeline.ScoreWriter
	log    bytes.Buffer
	logger *slog.Logger
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t, conn: testdb.Open(t)}
	r.pipe, r.reader = testpipe.Start(t, r.conn), query.New(r.conn, query.Options{})
	r.scores = must(pipeline.NewScoreWriter(store.New(r.conn), testpipe.Rules()))
	r.logger = slog.New(slog.NewTextHandler(io.MultiWriter(&r.log, t.Output()), nil))
	return r
}

func load(t *testing.T, settings string) (_ Config, path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "c.yaml")
	must(0, os.WriteFile(path, []byte("evaluators:\n  "+strings.ReplaceAll(strings.TrimSpace(settings), "\n", "\n  ")), 0o600))
	file := struct {
		Evaluators Config `yaml:"evaluators"`
	}{Config{Interval: 100 * time.Millisecond, Idle: time.Hour}}
	if err := config.Load(path, &file, nil); err != nil {
		t.Fatal(err)
	}
	return file.Evaluators, path
}

func (r *rig) manager(settings string) *Manager {
	c, _ := load(r.T, settings)
	return must(New(Options{Config: c, Store: store.New(r.conn), Reader: r.reader, Scores: r.scores, Lease: 20 * time.Second, Logger: r.logger}))
}

// start returns once the manager's evaluators have a state.
func (r *rig) start(m *Manager) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { _ = m.Run(ctx) })
	stop = func() { cancel(); running.Wait() }
	r.Cleanup(stop)
	last := m.evaluators[len(m.evaluators)-1]
	r.eventually("the evaluators start", func() bool { return !must(r.reader.EvaluatorStates(ctx, last.Project))[last.Name].Seen.IsZero() })
	return stop
}

func (r *rig) eventually(what string, holds func() bool) {
	r.Helper()
	for deadline := time.Now().Add(90 * time.Second); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("timed out waiting until %s", what)
		}
	}
}

// caughtUp waits until every evaluator has dealt with all that is stored.
func (r *rig) caughtUp(m *Manager) {
	r.Helper()
	now := time.Now().Add(time.Millisecond)
	for _, e := range m.evaluators {
		r.eventually(e.Name+" catches up", func() bool { return must(r.reader.EvaluatorStates(r.Context(), e.Project))[e.Name].Cursor.After(now) })
	}
}

func (r *rig) view(m *Manager, name string) Evaluator {
	for _, view := range must(m.Views(r.Context(), query.Scope{Project: r.pipe.Project, To: time.Now().Add(time.Hour)})) {
		if view.Name == name {
			return view
		}
	}
	panic("no evaluator " + name)
}

func (r *rig) runPast(m *Manager, past Past) PastResult {
	past.From, past.To = time.Unix(0, 0), time.Now()
	return must(m.RunPast(r.Context(), past))[0]
}

func (r *rig) count(from string) (n uint64) {
	must(0, r.conn.QueryRow(r.Context(), "SELECT count() FROM "+from).Scan(&n))
	return n
}

func id(n int) (id schema.TraceID) {
	binary.BigEndian.PutUint64(id[8:], uint64(n))
	return id
}

// spans gives a sketch's spans to trace n. They lie months in the past.
func (r *rig) spans(n int, sketch string) (spans []*schema.Span) {
	for _, span := range cases.Sketch(r.T, sketch) {
		span.TraceID = id(n)
		spans = append(spans, &span)
	}
	return spans
}

func (r *rig) send(n int, sketch string) { r.pipe.Spans(r.spans(n, sketch)...) }

// post gives trace n a user's score.
func (r *rig) post(n int) {
	must(0, r.scores.Write(r.Context(), r.pipe.Project, []schema.TraceScore{{TraceID: id(n), Score: schema.Score{Name: "thumbs", Value: new(1.0)}}}))
}

// sendRuns sends the traces from first to last, each of which asks "question N".
func (r *rig) sendRuns(first, last int) {
	var spans []*schema.Span
	for n := first; n <= last; n++ {
		spans = append(spans, r.spans(n, root+chat(2, fmt.Sprintf("question %d", n), "an answer"))...)
	}
	r.pipe.Spans(spans...)
}

const root = "1<0 0-1000 run | g.operation.name=invoke_agent | g.agent.name=support\n"

func messages(role, text string) string {
	return fmt.Sprintf(`[{"role":%q,"parts":[{"type":"text","content":%q}]}]`, role, text)
}

func chat(span int, question, answer string) string {
	return fmt.Sprintf("%d<1 %d0-%[1]d9 chat | g.operation.name=chat | g.request.model=gpt-4o | g.usage.input_tokens=1000 | g.usage.output_tokens=100"+
		" | g.input.messages=%[3]s | g.output.messages=%[4]s\n", span, span, messages("user", question), messages("assistant", answer))
}

func tool(span int, name, result string) string {
	return fmt.Sprintf("%d<1 %[1]d0-%[1]d9 tool | g.operation.name=execute_tool | g.tool.name=%s | g.tool.call.result=%s\n", span, name, result)
}

// scoresOf words a trace's scores, as in "brief=1, pass".
func (r *rig) scoresOf(n int) string {
	var words []string
	for _, score := range must(r.reader.Trace(r.Context(), r.pipe.Project, id(n), query.TreeNone)).Scores {
		words = append(words, score.Name+"="+score.Reading())
	}
	return strings.Join(words, "; ")
}

func (r *rig) wantScores(n int, want string) {
	r.Helper()
	if got := r.scoresOf(n); got != want {
		r.Errorf("trace %d has the scores %q, want %q", n, got, want)
	}
}

// server is a scripted model. Its script is told the number of the question, and how often that has been asked.
type server struct {
	url        string
	mutex      sync.Mutex
	asked      map[int][]time.Time
	bodies     []string
	open, most int
}

type script func(w http.ResponseWriter, r *http.Request, question, attempt int)

func newServer(t *testing.T, answer script) *server {
	s := &server{asked: map[int][]time.Time{}}
	listening := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		question := 0
		if found := regexp.MustCompile(`question (\d+)`).FindSubmatch(body); found != nil {
			question = must(strconv.Atoi(string(found[1])))
		}
		s.mutex.Lock()
		s.asked[question], s.bodies, s.open = append(s.asked[question], time.Now()), append(s.bodies, string(body)), s.open+1
		attempt := len(s.asked[question])
		s.most = max(s.most, s.open)
		s.mutex.Unlock()
		answer(w, r, question, attempt)
		s.mutex.Lock()
		s.open--
		s.mutex.Unlock()
	}))
	t.Cleanup(listening.Close)
	s.url = listening.URL
	return s
}

func (s *server) times(question int) []time.Time {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.asked[question]
}

func (s *server) requests() []string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.bodies
}

// settings has one judge, on a model with the further settings.
func (s *server) settings(model string) string {
	return fmt.Sprintf("models: [{name: m, url: %q, %s}]\njudges: [{name: relevant, judge: relevance}]", s.url, model)
}

// reply uses 1000 and 100 tokens, which cost $0.0035 on gpt-4o.
func reply(w http.ResponseWriter, content string) {
	_, _ = fmt.Fprintf(w, `{"choices": [{"message": {"content": %s}}], "usage": {"prompt_tokens": 1000, "completion_tokens": 100}}`, must(json.Marshal(content)))
}

func approve(w http.ResponseWriter, _ *http.Request, _, _ int) {
	reply(w, `{"reason": "It answers.", "score": 5}`)
}
