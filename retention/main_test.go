package retention_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"spanledger/internal/chtest"
	"spanledger/internal/testdb"
	"spanledger/internal/testpipe"
	"spanledger/internal/tracetest"
	"spanledger/query"
	"spanledger/retention"
	"spanledger/schema"
	"spanledger/store"
)

func TestMain(m *testing.M) { chtest.Main(m) }

const day = 24 * time.Hour

// world is a database with a running pipeline.
type world struct {
	*testing.T
	conn   driver.Conn
	db     *store.Store
	pipe   *testpipe.Pipe
	reader *query.Reader
	// now is an hour ahead of the clock, so a trace that was just written has been unchanged for that long.
	now time.Time
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	conn := testdb.Open(t)
	return &world{t, conn, store.New(conn), testpipe.Start(t, conn), query.New(conn, query.Options{}), time.Now().Add(time.Hour)}
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// ago is the noon of a past day.
func (w *world) ago(days int) time.Time {
	return w.now.UTC().Truncate(day).Add(day/2).AddDate(0, 0, -days)
}

func (w *world) keeper(policy retention.Policy, grace time.Duration) *retention.Keeper {
	config := retention.Config{Interval: time.Hour, Grace: grace, Projects: map[string]retention.Policy{schema.DefaultProject: policy}}
	w.must(config.Validate())
	return retention.New(retention.Options{Config: config, Store: w.db, Reader: w.reader, Logger: discard()})
}

func (w *world) sweep(policy retention.Policy) {
	w.Helper()
	w.must(w.keeper(policy, 0).Sweep(w.Context(), w.now))
}

func (w *world) text(sql string, args ...any) (answer string) {
	w.Helper()
	w.must(w.conn.QueryRow(w.Context(), sql, args...).Scan(&answer))
	return answer
}

func (w *world) number(sql string, args ...any) (answer uint64) {
	w.Helper()
	w.must(w.conn.QueryRow(w.Context(), sql, args...).Scan(&answer))
	return answer
}

func (w *world) expect(what string, got, want any) {
	w.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		w.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// present lists the numbers of the default project's traces that have rows in a table.
func (w *world) present(table string) string {
	w.Helper()
	return w.text("SELECT toString(arraySort(groupUniqArray(reinterpretAsUInt16(trace_id)))) FROM " + table + " WHERE project = 'default'")
}

// metrics answers measures of every kind, first as the rollups stand and then once they are rebuilt.
func (w *world) metrics() string {
	w.Helper()
	var answers [2]string
	for i := range answers {
		result, err := w.reader.Metrics(w.Context(), query.MetricsRequest{
			From: w.now.Add(-400 * day).Truncate(day), To: w.now.Add(day).Truncate(day),
			Metrics: []string{"traces", "spans", "cost_usd", "total_tokens", "llm_calls", "error_rate", "steps_max"}, GroupBy: []string{"agent", "model"},
		})
		w.must(err)
		rows, err := json.Marshal(result.Rows)
		w.must(err)
		answers[i] = string(rows)
		tracetest.RollUp(w, w.conn)
	}
	w.expect("metrics from stale and fresh rollups", answers[0], answers[1])
	return answers[1]
}

// removed says what a trace has lost and why, and how many spans it shows.
func (w *world) removed(number int) string {
	w.Helper()
	trace, err := w.reader.Trace(w.Context(), schema.DefaultProject, idOf(number), query.TreeFull)
	w.must(err)
	if trace.Removed == nil {
		return fmt.Sprintf("whole, %d of %d", len(trace.Tree), trace.Spans)
	}
	return fmt.Sprintf("%s %s, %d of %d", trace.Removed.What, trace.Removed.Reason, len(trace.Tree), trace.Spans)
}

func idOf(number int) schema.TraceID {
	return schema.TraceID{byte(number), byte(number >> 8), '\'', '?', '\\', 15: 1}
}

// run is an agent's root span and one model call, whose prompt is 4 KB that do not compress well.
type run []*schema.Span

func newRun(number int, start time.Time, rootPairs ...any) run {
	origin := &schema.Origin{ScopeName: "test", Resource: attrs("service.name", "shop")}
	root := &schema.Span{
		Origin: origin, TraceID: idOf(number), SpanID: schema.SpanID{7: 1}, Name: "invoke_agent support",
		Start: start.UnixNano(), End: start.Add(10 * time.Second).UnixNano(),
		Attrs: attrs(append([]any{"gen_ai.operation.name", "invoke_agent", "gen_ai.agent.name", "support"}, rootPairs...)...),
	}
	return run{root}.call(start.Add(time.Second))
}

func promptOf(id schema.TraceID) string {
	var seed [32]byte
	copy(seed[:], id[:])
	random, words := rand.New(rand.NewChaCha8(seed)), "secret plan "
	for range 4000 {
		words += string("abcdefghijklmnopqrstuvwxyz   "[random.IntN(29)])
	}
	return `[{"role":"user","parts":[{"type":"text","content":"` + words + `"}]}]`
}

// call adds a model call. The pairs are attributes, which take the place of the usual ones.
func (r run) call(start time.Time, pairs ...any) run {
	root := r[0]
	return append(r, &schema.Span{
		Origin: root.Origin, TraceID: root.TraceID, SpanID: schema.SpanID{7: byte(len(r) + 1)}, ParentID: root.SpanID, Name: "chat",
		Start: start.UnixNano(), End: start.Add(time.Second).UnixNano(), Attrs: attrs(append(pairs,
			"gen_ai.operation.name", "chat", "gen_ai.provider.name", "openai", "gen_ai.request.model", "gpt-4o",
			"gen_ai.usage.input_tokens", 500, "gen_ai.usage.output_tokens", 100, "gen_ai.input.messages", promptOf(root.TraceID))...),
	})
}

func (r run) failed() run {
	last := r[len(r)-1]
	last.Status, last.StatusMessage = schema.StatusError, "no secret plan"
	return r
}

func attrs(pairs ...any) (list []schema.Attr) {
	seen := map[any]bool{}
	for i := 0; i < len(pairs); i += 2 {
		attr := schema.Attr{Key: pairs[i].(string)}
		if number, ok := pairs[i+1].(int); ok {
			attr.Value = schema.Int(int64(number))
		} else {
			attr.Value = schema.String(pairs[i+1].(string))
		}
		if !seen[attr.Key] {
			list, seen[attr.Key] = append(list, attr), true
		}
	}
	return list
}

func (w *world) send(runs ...run) {
	w.Helper()
	var spans []*schema.Span
	for _, r := range runs {
		spans = append(spans, r...)
	}
	w.pipe.Spans(spans...)
}

// holding names the tables in which any row of the default project has the text, searching without the product's help.
func (w *world) holding(text string) string {
	w.Helper()
	var searches []string
	for table := range strings.FieldsSeq(w.text(`SELECT arrayStringConcat(arraySort(groupArray(table)), ' ') FROM system.columns
		WHERE database = currentDatabase() AND name = 'project'`)) {
		searches = append(searches, fmt.Sprintf("SELECT '%s' AS found FROM %[1]s WHERE project = 'default' AND position(formatRow('RowBinary', *), x'%x') > 0", table, text))
	}
	return w.text("SELECT arrayStringConcat(arraySort(groupUniqArray(found)), ' ') FROM (" + strings.Join(searches, " UNION ALL ") + ")")
}

func discard() *slog.Logger { return slog.New(slog.DiscardHandler) }
