package dashboards

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"spanledger/internal/chtest"
	"spanledger/internal/testdb"
	"spanledger/internal/tracetest"
	"spanledger/query"
	"spanledger/schema"
)

func TestMain(m *testing.M) { chtest.Main(m) }

func TestTheCommittedFilesAreCurrent(t *testing.T) {
	files, err := Files()
	if err != nil {
		t.Fatal(err)
	}
	if committed, _ := filepath.Glob("json/*"); len(committed) != len(files) {
		t.Errorf("json/ holds %v, but there are %d dashboards", committed, len(files))
	}
	for name, want := range files {
		if got, _ := os.ReadFile(filepath.Join("json", name)); !bytes.Equal(got, want) {
			t.Errorf("%s is stale: run `go run ./dashboards/generate`", name)
		}
	}
}

func TestPanelsAreDescribedAndFitTheGrid(t *testing.T) {
	for _, b := range boards() {
		for _, p := range load(t, b.slug).Panels {
			if p.Description == "" || p.FieldConfig.Defaults.Unit == "" && p.Type != "traces" || p.GridPos.X+p.GridPos.W > 24 ||
				p.Datasource.UID != "${datasource}" || p.Targets[0].Datasource.UID != "${datasource}" {
				t.Errorf("%s: %+v", b.slug, p)
			}
		}
	}
}

// site is a database with two days of traces, some of them rolled up, and a Grafana that reads it.
type site struct {
	grafana
	owner   driver.Conn
	ledger  *tracetest.Ledger
	reader  *query.Reader
	project string
}

func newSite(t *testing.T) site {
	dsn, start := chtest.DSN(t), time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	s := site{owner: testdb.OpenDSN(t, dsn, query.Views()...), ledger: tracetest.New(7, 600, start, 48*time.Hour), project: tracetest.Awkward}
	s.ledger.Write(t, s.owner, s.project, s.ledger.Traces)
	other := tracetest.New(8, 20, start, 48*time.Hour)
	other.Write(t, s.owner, schema.DefaultProject, other.Traces)
	tracetest.RollUp(t, s.owner)
	s.ledger.Write(t, s.owner, s.project, s.ledger.Revise(8))
	options, err := clickhouse.ParseDSN(chtest.ReaderDSN(t, dsn))
	if err != nil {
		t.Fatal(err)
	}
	readOnly, err := clickhouse.Open(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = readOnly.Close() })
	s.reader = query.New(s.owner, query.Options{})
	s.grafana = grafana{readOnly, start.Add(97 * time.Minute), start.Add(2713 * time.Minute), 10 * time.Minute, map[string][]string{"project": {s.project}}}
	return s
}

// choose picks options of a list variable by their labels.
func (s site) choose(t *testing.T, name string, labels ...string) {
	t.Helper()
	for _, variable := range load(t, "overview").Templating.List {
		if variable.Name != name {
			continue
		}
		for _, option := range s.run(t, variable.Query).rows {
			if slices.Contains(labels, option[len(option)-1].(string)) {
				s.variables[name] = append(s.variables[name], option[0].(string))
			}
		}
	}
	if len(s.variables[name]) != len(labels) {
		t.Fatalf("of the %s options %q there are %q", name, labels, s.variables[name])
	}
}

func TestPanelsShowWhatTheAPIAnswers(t *testing.T) {
	s := newSite(t)
	delete(s.variables, "project")
	s.choose(t, "project", s.project)
	t.Run("everything", func(t *testing.T) { s.checkPanels(t, "1h", nil) })

	s.choose(t, "service", "shop", "desk")
	s.choose(t, "environment", "prod", missing)
	s.choose(t, "agent", tracetest.Awkward, "coder")
	s.choose(t, "model", tracetest.Awkward)
	s.to = s.from.Add(5 * time.Hour)
	awkward := strconv.Quote(tracetest.Awkward)
	t.Run("chosen", func(t *testing.T) {
		s.checkPanels(t, "10m", map[string]string{
			"service": `["shop", "desk"]`, "environment": `["prod", nil]`, "agent": `["coder", ` + awkward + "]", "model": "[" + awkward + "]",
		})
	})
}

func (s site) checkPanels(t *testing.T, step string, chosen map[string]string) {
	shapes := map[string]string{"stat": "^n+$", "timeseries": "^t(n+|sn)$", "barchart": "^sn$", "table": "^[tsn]+$", "traces": "."}
	for _, b := range boards() {
		for i, saved := range load(t, b.slug).Panels {
			got := s.run(t, saved.Targets[0].RawSQL)
			if !regexp.MustCompile(shapes[saved.Type]).MatchString(got.shape()) || (saved.Targets[0].Format == 0) != (saved.Type == "timeseries") {
				t.Errorf("%s, %s: a %s cannot draw the columns %v", b.slug, saved.Title, saved.Type, got.types)
			}
			if saved.Type == "timeseries" && !slices.IsSortedFunc(got.rows, func(a, b []any) int { return a[0].(time.Time).Compare(b[0].(time.Time)) }) {
				t.Errorf("%s, %s: rows are not in the order of time", b.slug, saved.Title)
			}
			if q := b.panels[i].question; q != nil {
				want := s.answer(t, q, step, chosen)
				if got := lines(got.rows); len(got) == 0 && chosen == nil || !slices.Equal(got, want) {
					t.Errorf("%s, %s:\npanel %q\nAPI   %q", b.slug, saved.Title, got, want)
				}
			}
		}
	}
}

// answer asks the API's reader the panel's question.
func (s site) answer(t *testing.T, q *question, step string, chosen map[string]string) []string {
	req := query.MetricsRequest{Project: s.project, GroupBy: schema.DimensionNames(q.by), From: s.from, To: s.to}
	for _, m := range q.measures {
		if must(schema.FindMeasure(m.Name)).Subject == m.Subject {
			req.Metrics = append(req.Metrics, m.Name)
		}
	}
	tests := []string{fmt.Sprint("eval == ", q.evals)}
	for name, list := range chosen {
		if slices.Contains(q.measures[0].Dimensions(), name) {
			tests = append(tests, name+" in "+list)
		}
	}
	req.Filter = strings.Join(tests, " and ")
	if q.look.overTime() {
		req.Step, _ = query.ParseStep(step)
	}
	result, err := s.reader.Metrics(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	var rows [][]any
	for _, row := range result.Rows {
		if len(q.by) > 0 && q.by[0].Name == "finding" && row.Group[0] == "" {
			continue
		}
		cells := result.Cells(row)
		first := len(cells) - len(row.Values) - len(row.Group)
		for i, value := range row.Group {
			cells[first+i] = cmp.Or(value, missing)
		}
		rows = append(rows, cells[:first+len(q.by)+len(q.measures)])
	}
	return lines(rows)
}

func lines(rows [][]any) (lines []string) {
	for _, row := range rows {
		lines = append(lines, fmt.Sprintln(row...))
	}
	slices.Sort(lines)
	return lines
}

func (s site) listedTraces(t *testing.T) (ids []string) {
	for _, row := range s.run(t, load(t, "traces").Panels[0].Targets[0].RawSQL).rows {
		ids = append(ids, row[1].(string))
	}
	return ids
}

func (s site) latest(evals bool, matches func(*schema.Trace) bool) (ids []string) {
	for _, trace := range slices.SortedFunc(slices.Values(s.ledger.Traces), func(a, b *schema.Trace) int {
		return cmp.Or(cmp.Compare(b.Start, a.Start), bytes.Compare(b.ID[:], a.ID[:]))
	}) {
		if trace.Start >= s.from.UnixNano() && trace.Start < s.to.UnixNano() && (trace.EvalRunID != "") == evals && matches(trace) && len(ids) < maxTableRows {
			ids = append(ids, trace.ID.String())
		}
	}
	return ids
}

func TestLinksLeadToTheTracesBehindANumber(t *testing.T) {
	s, awkward := newSite(t), tracetest.Awkward
	anyCall := func(trace *schema.Trace, value func(schema.Call) string) bool {
		return slices.ContainsFunc(trace.Calls, func(c schema.Call) bool { return value(c) == awkward })
	}
	for _, test := range []struct {
		slug, panel, field, value string
		matches                   func(*schema.Trace) bool
	}{
		{"overview", "Traces", "", "", func(*schema.Trace) bool { return true }},
		{"evaluations", "Eval runs: coverage", "", "", func(*schema.Trace) bool { return true }},
		{"overview", "Failure rate", "", "", func(trace *schema.Trace) bool { return trace.Failed }},
		{"cost", "Users", "__data.fields.User", awkward, func(trace *schema.Trace) bool { return trace.UserID == awkward }},
		{"cost", "Cost by agent", "__field.labels.Agent", awkward, func(trace *schema.Trace) bool {
			return trace.Agent == awkward || anyCall(trace, func(c schema.Call) string { return c.Agent })
		}},
		{"behaviour", "Tool outcomes", "__data.fields.Tool", awkward, func(trace *schema.Trace) bool {
			return anyCall(trace, func(c schema.Call) string { return c.Tool })
		}},
		{"behaviour", "Traces by number of steps", "__data.fields.Steps", "3", func(trace *schema.Trace) bool { return trace.Totals().Steps == 3 }},
		{"behaviour", "Traces with findings", "__field.labels.Finding", "tool_loop", func(trace *schema.Trace) bool {
			return len(trace.Findings) > 0 && trace.Findings[0].Type == "tool_loop"
		}},
	} {
		panels := load(t, test.slug).Panels
		link := panels[slices.IndexFunc(panels, func(p savedPanel) bool { return p.Title == test.panel })].FieldConfig.Defaults.Links[0].URL
		settings, _ := url.ParseQuery(grafana{variables: map[string][]string{test.field: {test.value}}}.macros().Interpolate(link))
		s.variables = map[string][]string{"project": {s.project}}
		for _, variable := range load(t, "traces").Templating.List {
			if values := settings["var-"+variable.Name]; values != nil {
				s.variables[variable.Name] = values
			}
		}
		if got, want := s.listedTraces(t), s.latest(test.slug == "evaluations", test.matches); len(want) == 0 || !slices.Equal(got, want) {
			t.Errorf("%s: the list has\n%v, want\n%v", test.panel, got, want)
		}
	}
}

// Anyone can put anything into a variable by sending a link.
func TestAVariableFromAURLStaysText(t *testing.T) {
	s := newSite(t)
	for _, variable := range load(t, "traces").Templating.List[1:] {
		s.variables = map[string][]string{"project": {s.project}, "trace": {tracetest.Awkward}, variable.Name: {`\' OR 1=1) --`}}
		if variable.Name != "trace" && variable.Name != "pages" && len(s.listedTraces(t)) > 0 {
			t.Errorf("a quote in %s matched traces", variable.Name)
		}
	}
	if spans := s.run(t, load(t, "traces").Panels[1].Targets[0].RawSQL); len(spans.rows) > 0 {
		t.Errorf("a quote in the trace id matched %v", spans.rows)
	}
}

func (s site) exec(t *testing.T, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		if err := s.owner.Exec(t.Context(), statement); err != nil {
			t.Fatal(err)
		}
	}
}

func TestTheTraceViewGetsTheColumnsThatGrafanaNeeds(t *testing.T) {
	s, id := newSite(t), strings.Repeat("ab", 16)
	values := schema.AppendField(schema.AppendField(nil, "123456789"), "\x01\x00\x00\x00\x00\x00\x00\x00\xff\x00\x00\x00\x00\x00\x00\x00]")
	notes := schema.Note{Time: 1772323200001000000, Name: "exception", Shape: "stype", Values: string(schema.AppendField(nil, "Timeout"))}.Append(nil)
	notes = schema.Note{Link: "a link"}.Append(notes)
	s.exec(t, `INSERT INTO contents VALUES ('default', '2026-03-01', unhex('`+id+`'), 1, '["hello"'), ('default', '2026-03-01', unhex('`+id+`'), 255, ',"bye"')`,
		`INSERT INTO spans (project, trace_id, span_id, parent_id, copy, start, duration_ns, status, name, origin, attr_shape, attr_values, notes) VALUES
		('default', unhex('`+id+`'), 'aaaaaaaa', '', 9, '2026-03-01 00:00:00', 1000000, 0, 'stale', '{}', '', '', ''),
		('default', unhex('`+id+`'), 'aaaaaaaa', '', 1, '2026-03-01 00:00:00', 9000000, 0, 'run', '{"resource":{"service.name":"shop"}}', '', '', ''),
		('default', unhex('`+id+`'), 'bbbbbbbb', 'aaaaaaaa', 1, '2026-03-01 00:00:00.0005', 2500000, 2, 'chat', '{"resource":{"pid":7,"service.name":"shop"}}',
			'itokens\x1fAprompt', unhex('`+hex.EncodeToString(values)+`'), unhex('`+hex.EncodeToString(notes)+`'))`)
	s.variables = map[string][]string{"project": {"default"}, "trace": {" " + strings.ToUpper(id)}}
	got := s.run(t, load(t, "traces").Panels[1].Targets[0].RawSQL)
	type tags = []map[string]string
	want := map[string]any{
		"traceID": id, "spanID": "6262626262626262", "parentSpanID": "6161616161616161", "serviceName": "shop", "operationName": "chat",
		"startTime": 1772323200000.5, "duration": 2.5, "statusCode": 2.0, "statusMessage": "",
		"tags":        tags{{"key": "tokens", "value": "123456789"}, {"key": "prompt", "value": `["hello","bye"]`}},
		"serviceTags": tags{{"key": "pid", "value": "7"}, {"key": "service.name", "value": "shop"}},
		"logs":        []map[string]any{{"name": "exception", "timestamp": "1772323200001", "fields": tags{{"key": "type", "value": "Timeout"}}}},
	}
	if len(got.rows) != 2 || len(got.names) != len(want) || got.rows[0][2] != "" || got.rows[0][4] != "run" {
		t.Fatalf("got %v %v", got.names, got.rows)
	}
	for i, name := range got.names {
		if !reflect.DeepEqual(got.rows[1][i], want[name]) {
			t.Errorf("%s is %#v, want %#v", name, got.rows[1][i], want[name])
		}
	}
}

func TestHealthCountsLiveSourcesAndEachRejectionOnce(t *testing.T) {
	s := newSite(t)
	const rejection = `INSERT INTO rejections (project, source, offset, rejected_at, reason) SELECT 'default', 'kafka', number, now() - 60, 'bad_id' FROM numbers(3)`
	s.exec(t, rejection, rejection, `INSERT INTO hour_marks VALUES ('default', '2020-01-01 00:00:00', 1, now())`,
		`INSERT INTO progress VALUES ('*', 'kafka', 'spans', 0, 'a', now() - 5000, 7, now()), ('default', 'kafka', 'spans', 1, 'a', now(), 2, now()),
			('default', 'otlp', '', -1, 'gone', now() - 900000, 100, now() - 900000), ('other', 'kafka', 'theirs', 0, 'a', now(), 50, now())`)
	s.variables["project"], s.from, s.to = []string{"default"}, time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	for _, p := range load(t, "health").Panels {
		rows := s.run(t, p.Targets[0].RawSQL).rows
		if want, isNumber := map[string]float64{"Kafka lag": 9, "Rejected": 3, "Hours to roll up": 1, "Rejections by reason": 3}[p.Title]; isNumber && rows[0][len(rows[0])-1] != want {
			t.Errorf("%s shows %v, want %v", p.Title, rows, want)
		}
		if want, isTable := map[string]int{"Sources": 2, "Latest rejections": 3}[p.Title]; isTable && len(rows) != want {
			t.Errorf("%s shows %v, want %d rows", p.Title, rows, want)
		}
		if p.Title == "Ingestion delay" && (rows[0][0].(float64) < 5000 || rows[0][0].(float64) > 9000) {
			t.Errorf("the delay is %v, want about 5000", rows)
		}
	}
}
