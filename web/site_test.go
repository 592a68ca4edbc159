package web_test

import (
	"encoding/binary"
	"encoding/json"
	"html"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"spanledger/alerts"
	"spanledger/api"
	"spanledger/internal/chtest"
	"spanledger/internal/testdb"
	"spanledger/internal/testpipe"
	"spanledger/query"
	"spanledger/retention"
	"spanledger/schema"
	"spanledger/store"
	"spanledger/web"
)

func TestMain(m *testing.M) { chtest.Main(m) }

// site is the API and its pages over the whole write path, with the default alert rules.
type site struct {
	testing.TB
	*testpipe.Pipe
	conn    driver.Conn
	manager *alerts.Manager
	server  *httptest.Server
	// base is where the overview is, without its final slash.
	base string
}

func newSite(t testing.TB) *site {
	conn := testdb.Open(t)
	reader := query.New(conn, query.Options{})
	manager := must(alerts.New(alerts.Options{
		Config: alerts.DefaultConfig(), Store: store.New(conn), Reader: reader, DefaultProject: schema.DefaultProject,
		DefaultPack: true, Lease: time.Hour,
	}))
	keeper := retention.New(retention.Options{Config: retention.DefaultConfig(), Store: store.New(conn), Reader: reader})
	pages := web.New(web.Options{Reader: reader, Alerts: manager, Keeper: keeper, Logger: slog.New(slog.NewTextHandler(t.Output(), nil))})
	// The pages are served under a proxy's path, so that a link which forgets it fails.
	server := httptest.NewServer(http.StripPrefix("/ledger", api.New(api.Options{Reader: reader, Pages: pages})))
	t.Cleanup(server.Close)
	return &site{t, testpipe.Start(t, conn), conn, manager, server, server.URL + "/ledger"}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (s *site) evaluate() {
	s.Helper()
	if err := s.manager.Evaluate(s.Context(), time.Now()); err != nil {
		s.Fatal(err)
	}
}

// document is an answer, after any redirects.
type document struct {
	site   *site
	url    *url.URL
	header http.Header
	source string
}

func (s *site) do(request *http.Request, status int) document {
	s.Helper()
	answer, err := s.server.Client().Do(request)
	if err != nil {
		s.Fatal(err)
	}
	defer answer.Body.Close()
	d := document{s, answer.Request.URL, answer.Header, string(must(io.ReadAll(answer.Body)))}
	if answer.StatusCode != status {
		s.Fatalf("%s: got %d, want %d: %.500s", request.URL, answer.StatusCode, status, d.text())
	}
	return d
}

func (s *site) fetch(address string, status int) document {
	s.Helper()
	return s.do(must(http.NewRequestWithContext(s.Context(), http.MethodGet, address, nil)), status)
}

func (s *site) get(path string) document {
	s.Helper()
	return s.fetch(s.base+path, http.StatusOK)
}

var (
	tag    = regexp.MustCompile(`<[^>]*>`)
	anchor = regexp.MustCompile(`(?s)<a [^>]*href="([^"]*)"[^>]*>(.*?)</a>`)
)

func textOf(source string) string {
	return strings.Join(strings.Fields(html.UnescapeString(tag.ReplaceAllString(source, " "))), " ")
}

func (d document) text() string { return textOf(d.source) }

func (d document) resolve(reference string) string {
	return must(d.url.Parse(html.UnescapeString(reference))).String()
}

// follow opens the first link that has a text.
func (d document) follow(text string) document {
	d.site.Helper()
	for _, link := range anchor.FindAllStringSubmatch(d.source, -1) {
		if strings.Contains(textOf(link[2]), text) {
			return d.site.fetch(d.resolve(link[1]), http.StatusOK)
		}
	}
	d.site.Fatalf("%s has no link %q: %.2000s", d.url, text, d.text())
	return d
}

func (d document) shows(texts ...string) document {
	d.site.Helper()
	for _, text := range texts {
		if !strings.Contains(d.text(), text) {
			d.site.Errorf("%s does not show %q: %.3000s", d.url, text, d.text())
		}
	}
	return d
}

func (d document) lacks(text string) document {
	d.site.Helper()
	if strings.Contains(d.text(), text) {
		d.site.Errorf("%s shows %q", d.url, text)
	}
	return d
}

// run makes the spans of a trace that began ten minutes ago.
type run struct {
	id    schema.TraceID
	spans []*schema.Span
	now   time.Time
	// scope sends all the spans.
	scope *schema.Origin
}

func newRun(id byte, agent string, attrs ...string) *run {
	r := &run{id: schema.TraceID{id, 15: 1}, now: time.Now().Add(-10 * time.Minute).Add(time.Duration(id) * time.Second), scope: &schema.Origin{}}
	r.add(nil, "invoke_agent "+agent, append(attrs, "gen_ai.operation.name", "invoke_agent", "gen_ai.agent.name", agent)...)
	return r
}

func (r *run) path() string { return "/traces/" + r.id.String() }

func textAttrs(pairs ...string) (attrs []schema.Attr) {
	for i := 0; i < len(pairs); i += 2 {
		attrs = append(attrs, schema.Attr{Key: pairs[i], Value: schema.String(pairs[i+1])})
	}
	return attrs
}

func (r *run) add(parent *schema.Span, name string, attrs ...string) *schema.Span {
	span := &schema.Span{Origin: r.scope, TraceID: r.id, Name: name, Start: r.now.UnixNano(), Attrs: textAttrs(attrs...)}
	binary.BigEndian.PutUint64(span.SpanID[:], uint64(len(r.spans)+1))
	if parent != nil {
		span.ParentID = parent.SpanID
	}
	r.spans, r.now = append(r.spans, span), r.now.Add(30*time.Millisecond)
	span.End, r.spans[0].End = r.now.UnixNano(), r.now.UnixNano()
	return span
}

type object = map[string]any

func message(role string, parts ...object) object { return object{"role": role, "parts": parts} }
func words(text string) object                    { return object{"type": "text", "content": text} }

func (r *run) chat(model string, input []object, output object) *schema.Span {
	span := r.add(r.spans[0], "chat "+model, "gen_ai.operation.name", "chat", "gen_ai.provider.name", "openai", "gen_ai.request.model", model,
		"gen_ai.input.messages", string(must(json.Marshal(input))), "gen_ai.output.messages", string(must(json.Marshal([]object{output}))))
	span.Attrs = append(span.Attrs, schema.Attr{Key: "gen_ai.usage.input_tokens", Value: schema.Int(1000)},
		schema.Attr{Key: "gen_ai.usage.output_tokens", Value: schema.Int(100)})
	return span
}

func (r *run) tool(parent *schema.Span, name, id, arguments, result string) *schema.Span {
	return r.add(parent, "execute_tool "+name, "gen_ai.operation.name", "execute_tool", "gen_ai.tool.name", name,
		"gen_ai.tool.call.id", id, "gen_ai.tool.call.arguments", arguments, "gen_ai.tool.call.result", result)
}

// poll has a model call a tool once for each result, and then answer. Every call is sent all that went before.
func (r *run) poll(model string, results ...string) *run {
	history := []object{message("user", words("Where is my parcel?"))}
	for i, result := range results {
		id := "call" + strings.Repeat("i", i)
		asked := message("assistant", object{"type": "reasoning", "content": "The carrier will know."},
			object{"type": "tool_call", "id": id, "name": "track", "arguments": object{"parcel": "P7"}})
		r.chat(model, history, asked)
		r.tool(r.spans[0], "track", id, `{"parcel":"P7"}`, result)
		history = append(history, asked, message("tool", object{"type": "tool_call_response", "id": id, "response": result}))
	}
	r.chat(model, history, message("assistant", words("It is on its way.")))
	return r
}

// largeRun has 10,000 spans: its root, and 101 sub-agents with 49 model calls and 49 tool calls each.
func largeRun() *run {
	r := newRun(1, "crawler")
	for range 101 {
		worker := r.add(r.spans[0], "invoke_agent worker", "gen_ai.operation.name", "invoke_agent", "gen_ai.agent.name", "worker")
		for range 49 {
			page := r.spans[len(r.spans)-1].SpanID.String()
			r.chat("gpt-4o", []object{message("user", words("Read page "+page))}, message("assistant", words("Reading."))).ParentID = worker.SpanID
			r.tool(worker, "fetch", page, `{"page":"`+page+`"}`, "the text of "+page)
		}
		worker.End = r.now.UnixNano()
	}
	return r
}

// markup would run, or change the page, if it were not escaped.
const markup = `"'><script>window.ran=1</script><img class=planted src=x onerror=window.ran=1>{{.}}`

// markupRun has the markup in every field that a span has.
func markupRun(id byte) *run {
	r := newRun(id, markup, "user.id", markup, "session.id", markup, "gen_ai.workflow.name", markup, "plan"+markup, markup, "note", "javascript:window.ran=1")
	*r.scope = schema.Origin{
		ScopeName: markup, ScopeVersion: markup, ScopeAttrs: textAttrs(markup, markup),
		Resource: textAttrs("service.name", markup, "service.version", markup, "deployment.environment.name", markup),
	}
	root := r.spans[0]
	r.chat(markup, []object{message(markup, words(markup)), message("system", words(markup))},
		message("assistant", words(markup), object{"type": "reasoning", "content": markup}, object{"type": "tool_call", "name": markup, "arguments": markup}))
	for i := range 6 {
		r.tool(root, markup, markup+strings.Repeat("i", i), markup, markup)
	}
	r.add(root, markup, "gen_ai.operation.name", "retrieval", "gen_ai.retrieval.query.text", markup,
		"gen_ai.retrieval.documents", string(must(json.Marshal([]object{{"id": markup, "content": markup}}))))
	r.add(root, markup, "openinference.span.kind", "GUARDRAIL", "input.value", markup, "output.value", markup)
	failed := r.tool(root, markup, "failed", markup, markup)
	failed.Status, failed.StatusMessage, failed.TraceState = schema.StatusError, markup, markup
	failed.Attrs = append(failed.Attrs, textAttrs("error.type", markup)...)
	failed.Events = []schema.Event{{Time: failed.End, Name: markup, Attrs: textAttrs(markup, markup)}, {Time: failed.End, Name: "exception", Attrs: textAttrs("exception.message", markup)}}
	failed.Links = []schema.Link{{TraceID: r.id, SpanID: root.SpanID, Attrs: textAttrs(markup, markup)}}
	return r
}

// markupPaths stores two runs full of markup, and lists the pages that show them.
func (s *site) markupPaths() []string {
	r, other := markupRun(1), newRun(2, "plain").poll("gpt-4o", "done")
	s.Spans(append(r.spans, other.spans...)...)
	s.Spans(trial(3, markup, markup, markup, markup, "false")...)
	s.Spans(trial(4, "main", markup, markup, "done", "true")...)
	s.evaluate()
	typed := url.QueryEscape(markup)
	paths := []string{
		"/", "/traces", "/traces?q=" + typed, "/sessions", "/session?id=" + typed, "/alerts",
		"/evals", "/evals/run?id=" + typed, "/evals/run?baseline=main&id=" + typed,
		r.path(), r.path() + "/diff", other.path() + "/diff/" + r.id.String(),
	}
	for _, span := range r.spans {
		paths = append(paths, r.path()+"?span="+span.SpanID.String())
	}
	return paths
}
