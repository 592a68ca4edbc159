package alerts_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"spanledger/alerts"
	"spanledger/internal/chtest"
	"spanledger/internal/config"
	"spanledger/internal/testdb"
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

func writeConfig(tb testing.TB, path, text string) string {
	tb.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		tb.Fatal(err)
	}
	return path
}

func loadConfig(path string) (alerts.Config, error) {
	file := struct {
		Alerts alerts.Config `yaml:"alerts"`
	}{alerts.DefaultConfig()}
	err := config.Load(path, &file, nil)
	return file.Alerts, err
}

// ledger is a database, and a manager that tests step with a clock of their own.
type ledger struct {
	*alerts.Manager
	tb      testing.TB
	conn    driver.Conn
	options alerts.Options
	now     time.Time
	writes  int
	slots   map[schema.TraceID][]store.Slot
}

// newLedger starts the clock a little in the past, since summaries are stamped with the real time.
func newLedger(tb testing.TB, settings string) *ledger {
	tb.Helper()
	l := &ledger{tb: tb, conn: testdb.Open(tb), now: time.Now().Add(-20 * time.Minute).Truncate(time.Minute).UTC()}
	path := writeConfig(tb, filepath.Join(tb.TempDir(), "config.yaml"), "alerts:\n"+settings)
	l.options = alerts.Options{
		ConfigPath: path, Reload: func() (alerts.Config, error) { return loadConfig(path) },
		Store: store.New(l.conn), Reader: query.New(l.conn, query.Options{}), PublicURL: "http://localhost:8080/", Lease: 3 * time.Second,
	}
	return l.restart()
}

func (l *ledger) restart() *ledger {
	l.options.Config = must(l.options.Reload())
	l.Manager = must(alerts.New(l.options))
	return l
}

func (l *ledger) check(err error) {
	l.tb.Helper()
	if err != nil {
		l.tb.Fatal(err)
	}
}

func (l *ledger) exec(sql string) {
	l.tb.Helper()
	l.check(l.conn.Exec(l.tb.Context(), sql))
}

func (l *ledger) write(traces ...*schema.Trace) {
	l.tb.Helper()
	rows := store.NewTraceRows()
	if l.writes++; l.slots == nil {
		l.slots = map[schema.TraceID][]store.Slot{}
	}
	for _, trace := range traces {
		// A rewrite can move a trace's start, and must then replace the row in the slot that it leaves.
		l.slots[trace.ID] = append(l.slots[trace.ID], store.SlotOf(trace.Start))
		rows.Append(schema.DefaultProject, trace, store.Revision{Facts: l.writes, StartSlots: l.slots[trace.ID]})
	}
	l.check(l.options.Store.WriteTraces(l.tb.Context(), rows))
}

func (l *ledger) ingestedUpTo(watermark time.Time) {
	l.tb.Helper()
	l.check(l.options.Store.WriteProgress(l.tb.Context(), []schema.SourceProgress{
		{Project: schema.DefaultProject, Source: "kafka", Topic: "spans", Watermark: watermark, Heartbeat: l.now},
	}))
}

func everything() alerts.Selection {
	return alerts.Selection{Project: schema.DefaultProject, Limit: 1000}
}

func (l *ledger) history(from time.Time) []alerts.Event {
	l.tb.Helper()
	selection := everything()
	selection.From = from
	events, _, err := l.History(l.tb.Context(), selection)
	l.check(err)
	return events
}

// step evaluates a while later, and checks the new notifications, each written as "rule state reason".
func (l *ledger) step(wait time.Duration, want ...string) []alerts.Event {
	l.tb.Helper()
	l.now = l.now.Add(wait)
	l.check(l.Evaluate(l.tb.Context(), l.now))
	events := l.history(l.now)
	describe := func(e alerts.Event) string { return fmt.Sprint(e.Rule, " ", e.State, " ", e.Reason) }
	slices.SortFunc(events, func(a, b alerts.Event) int { return slices.Compare([]byte(describe(a)), []byte(describe(b))) })
	var got []string
	for _, e := range events {
		got = append(got, describe(e))
	}
	if !slices.Equal(got, want) {
		l.tb.Fatalf("got %q, want %q; the rules are %+v", got, want, must(l.Rules(l.tb.Context(), schema.DefaultProject)))
	}
	return events
}

// trace is a finished run of the agent "support", whose calls all end at end.
func trace(id int, end time.Time, calls ...schema.Call) *schema.Trace {
	t := &schema.Trace{
		Start: end.Add(-time.Second).UnixNano(), End: end.UnixNano(), Spans: uint32(len(calls) + 1),
		Context: schema.Context{Agent: "support", UserID: fmt.Sprint("user-", id%2)}, Calls: slices.Clone(calls),
	}
	binary.BigEndian.PutUint32(t.ID[12:], uint32(id))
	for i := range t.Calls {
		t.Calls[i].Context, t.Calls[i].Start, t.Calls[i].End = t.Context, t.Start, t.End
	}
	return t
}

func running(t *schema.Trace) *schema.Trace {
	t.Running, t.Spans = true, t.Spans-1
	return t
}

func modelCalls(n int, cost schema.Money) []schema.Call {
	return slices.Repeat([]schema.Call{{Kind: schema.CallLLM, Model: "m", Usage: schema.Usage{Input: 100}, Cost: cost}}, n)
}

func flagged(call schema.Call, flag schema.CallFlags, n, of int) []schema.Call {
	calls := slices.Repeat([]schema.Call{call}, of)
	for i := range n {
		calls[i].Flags = flag
	}
	return calls
}

func toolCalls(tool string, failed, of int) []schema.Call {
	return flagged(schema.Call{Kind: schema.CallTool, Tool: tool}, schema.CallFailed, failed, of)
}

func checks(triggered, of int) []schema.Call {
	return flagged(schema.Call{Kind: schema.CallGuardrail, Guardrail: "pii"}, schema.CallTriggered, triggered, of)
}
