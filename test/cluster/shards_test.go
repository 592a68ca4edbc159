//go:build interop

package cluster

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/twmb/franz-go/pkg/kfake"
	"golang.org/x/sync/errgroup"

	"spanledger/internal/database"
	"spanledger/internal/engine"
	"spanledger/internal/teststack"
	"spanledger/internal/tracetest"
	"spanledger/migrations"
	"spanledger/query"
)

const alertRule = "alerts: {interval: 1s, rules: [{name: spend, metric: cost_usd, window: 7d, above: 0.01}]}\n"

func TestThreeIngestersOnTwoShardsAnswerAsOneNodeDoes(t *testing.T) {
	traffic := teststack.Generate(t, 1, 8000)
	single := teststack.StartClickHouse(t, engine.Options{})
	reference := teststack.Start(t, "up", settings(database.Config{DSN: single.DSN()}))
	teststack.Send(t, traffic.Requests, reference)
	must(t, reference.Exact(traffic.Totals))

	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(6, "otlp_spans"))
	must(t, err)
	t.Cleanup(broker.Close)
	nodes := startCluster(t, 2, 1, "")
	var ingesters []*teststack.Service
	for i := range 3 {
		kafka := fmt.Sprintf("kafka: {brokers: [%q]}\n", broker.ListenAddrs()[0])
		ingesters = append(ingesters, teststack.Start(t, "ingester", settings(through(nodes[i%2]))+kafka))
	}
	api := teststack.Start(t, "api", settings(through(nodes[0]))+alertRule)

	half := len(traffic.Requests) / 2
	teststack.Send(t, traffic.Requests[:half], ingesters...)
	nodes[1].Kill()
	teststack.Send(t, traffic.Requests[half-3:], ingesters...)
	for _, route := range []string{"metrics?metric=cost_usd&", "metrics?metric=traces&group_by=user_id&", "traces?"} {
		if status, body := api.Get("/api/v1/" + route + teststack.AllTime); status != http.StatusServiceUnavailable {
			t.Errorf("with a shard down, %s answered %d: %s", route, status, body)
		}
	}
	teststack.Eventually(t, func() error {
		if status, _ := api.Get("/readyz"); status == http.StatusOK {
			return errors.New("the API is ready with a shard down")
		}
		return nil
	})
	nodes[1].Restart()
	teststack.Eventually(t, func() error { return api.Exact(traffic.Totals) })

	one, many := teststack.Connect(t, database.Config{DSN: single.DSN()}), teststack.Connect(t, through(nodes[1]))
	t.Run("each shard has its own traces", func(t *testing.T) { checkPlacement(t, nodes, uint64(traffic.Traces)) })
	t.Run("REST", func(t *testing.T) { compareRoutes(t, reference, api) })
	tracetest.RollUp(t, one)
	tracetest.RollUp(t, many)
	t.Run("REST from rollups", func(t *testing.T) { compareRoutes(t, reference, api) })
	t.Run("views", func(t *testing.T) { compareViews(t, single, nodes[1], firstTrace(t, api).TraceID) })
	t.Run("alerts", func(t *testing.T) {
		teststack.Eventually(t, func() error {
			if _, body := api.Get("/api/v1/alerts"); !strings.Contains(body, `"firing"`) {
				return errors.New(body)
			}
			return nil
		})
	})
	t.Run("erasure", func(t *testing.T) {
		trace := firstTrace(t, api)
		must(t, api.Command("erase", "--user", trace.UserID))
		if left := teststack.Count(t, many, "SELECT count() FROM spans WHERE lower(hex(trace_id)) = ?", trace.TraceID); left > 0 {
			t.Errorf("%d spans are left", left)
		}
		must(t, api.Exact(traffic.Totals))
	})
	t.Run("filtered lookup", func(t *testing.T) { checkFilteredLookup(t, many) })
	t.Run("mutations", func(t *testing.T) { checkMutation(t, many) })
}

func checkPlacement(t *testing.T, nodes []*teststack.ClickHouse, traces uint64) {
	var sum uint64
	for i, node := range nodes {
		conn := teststack.Connect(t, through(node))
		own := teststack.Count(t, conn, "SELECT count() FROM traces_local FINAL")
		strays := teststack.Count(t, conn, "SELECT count() FROM spans_local WHERE trace_id NOT IN (SELECT trace_id FROM traces_local)")
		if sum += own; own < traces/3 || strays > 0 {
			t.Errorf("shard %d has %d of %d traces, and %d spans of others", i, own, traces, strays)
		}
	}
	if sum != traces {
		t.Errorf("the shards have %d traces, not %d", sum, traces)
	}
}

type summary struct {
	TraceID string `json:"trace_id"`
	UserID  string `json:"user_id"`
}

func firstTrace(t *testing.T, api *teststack.Service) summary {
	var list struct{ Traces []summary }
	must(t, api.JSON("traces?order=-cost_usd&"+teststack.AllTime, &list))
	return list.Traces[0]
}

// volatile matches what depends on when, and by which installation, an answer was made.
var volatile = regexp.MustCompile(`"ingestion":\{.*|"updated_at":[^,}]*`)

func compareRoutes(t *testing.T, reference, api *teststack.Service) {
	trace := firstTrace(t, reference)
	yesterday := time.Now().Add(-24 * time.Hour).Truncate(time.Hour)
	routes := []string{"traces/" + trace.TraceID, "traces/" + trace.TraceID + "/diff/" + trace.TraceID,
		fmt.Sprintf("metrics?metric=cost_usd,traces&step=10m&from=%d&to=%d", yesterday.Unix()+1000, yesterday.Unix()+9000)}
	for _, route := range []string{
		"metrics?metric=cost_usd,llm_calls,total_tokens,llm_latency_ms_p95&group_by=agent,model",
		"metrics?metric=traces,steps_p95,error_rate,cost_per_trace&group_by=service",
		"metrics?metric=tool_error_rate&group_by=tool", "metrics?metric=guardrail_trigger_rate&group_by=guardrail",
		"metrics?metric=cost_usd&group_by=user_id&order=-cost_usd&limit=20",
		"metrics?metric=cost_usd&filter=" + url.QueryEscape("steps > 3"),
		"traces?limit=30", "traces?order=-cost_usd&filter=" + url.QueryEscape("tool_errors > 0"),
		"dimensions/model/values?limit=10", "unpriced?limit=10", "instrumentation?", "sessions?limit=10", "traces?q=the&limit=5", "rejections?limit=10",
	} {
		routes = append(routes, route+"&"+teststack.AllTime)
	}
	for _, route := range routes {
		wantStatus, want := reference.Get("/api/v1/" + route)
		_, got := api.Get("/api/v1/" + route)
		if want, got = volatile.ReplaceAllString(want, ""), volatile.ReplaceAllString(got, ""); got != want || wantStatus != http.StatusOK {
			t.Errorf("%s\none node: %.400s\ncluster:  %.400s", route, want, got)
		}
	}
}

// compareViews reads as Grafana does: as a user who has none of the service's settings, and may change none.
func compareViews(t *testing.T, single, node *teststack.ClickHouse, traceID string) {
	values := map[string]string{
		"project": "'default'", "since": "'2020-01-01 00:00:00'", "until": "'2100-01-01 00:00:00'", "trace_id": "'" + traceID + "'",
		"step": "3600", "tz": "'UTC'",
	}
	for _, view := range query.ViewCatalog() {
		from := view.Name
		if view.Parameters != "" {
			from += "(" + regexp.MustCompile(`\w+`).ReplaceAllStringFunc(view.Parameters, func(name string) string { return name + " = " + values[name] }) + ")"
		}
		columns := []string{"count()"}
		if len(view.Measures) > 0 {
			columns = nil
			for _, column := range view.Columns() {
				if column.Name == column.Population {
					columns = append(columns, "sum("+column.Name+")")
				}
			}
		}
		var answers [2]string
		for i, server := range []*teststack.ClickHouse{single, node} {
			options, err := clickhouse.ParseDSN(server.ReaderDSN())
			must(t, err)
			conn, err := clickhouse.Open(options)
			must(t, err)
			t.Cleanup(func() { _ = conn.Close() })
			if err := conn.QueryRow(t.Context(), "SELECT toString(tuple("+strings.Join(columns, ", ")+")) FROM "+from).Scan(&answers[i]); err != nil {
				t.Errorf("%s: %.500v", view.Name, err)
			}
		}
		if answers[0] != answers[1] && !strings.HasPrefix(view.Name, "ingestion") {
			t.Errorf("%s gives %s, not %s", view.Name, answers[1], answers[0])
		}
	}
}

func checkMutation(t *testing.T, conn driver.Conn) {
	storage, err := database.StorageOf(t.Context(), conn, "contents")
	must(t, err)
	if teststack.Count(t, conn, "SELECT count() FROM contents") == 0 {
		t.Error("there is no content to delete")
	}
	must(t, storage.Exec(t.Context(), "ALTER TABLE $table DELETE WHERE project = ? SETTINGS mutations_sync = 2", "default"))
	if left := teststack.Count(t, conn, "SELECT count() FROM contents"); left > 0 {
		t.Errorf("%d rows are left", left)
	}
}

func TestTheSchemaOfACluster(t *testing.T) {
	nodes := startCluster(t, 2, 1, "")
	nodes[1].Kill()
	wantError(t, migrations.Migrate(t.Context(), through(nodes[0])), "every node of the cluster must be up")
	nodes[1].Restart()

	var starts errgroup.Group
	for i := range 4 {
		starts.Go(func() error { return migrations.Migrate(t.Context(), through(nodes[i%2]), query.Views()...) })
	}
	must(t, starts.Wait())
	var inside atomic.Int32
	for _, node := range nodes {
		conn := teststack.Connect(t, through(node))
		if again := teststack.Count(t, conn, "SELECT toUInt64(count() - uniqExact(version)) FROM schema_migrations WHERE dirty"); again > 0 {
			t.Errorf("%d migrations ran twice", again)
		}
		starts.Go(func() error {
			return database.WithLock(t.Context(), conn, "test", func() error {
				defer inside.Add(-1)
				inside.Add(1)
				if time.Sleep(500 * time.Millisecond); inside.Load() > 1 {
					return errors.New("two nodes gave out one lock")
				}
				return nil
			})
		})
	}
	must(t, starts.Wait())

	wantError(t, migrations.Apply(t.Context(), nodes[0].DSN()), "was made for cluster main (shards: 2, not replicated), not for a single node")
	wantError(t, migrations.Migrate(t.Context(), database.Config{DSN: nodes[0].DSN(), Cluster: "mian"}), "system.clusters does not list")
	nodes[1].Kill()
	must(t, migrations.Migrate(t.Context(), through(nodes[0]), query.Views()...))
}
