//go:build chaos

// Package chaos breaks the built binaries and their servers, and checks that no number changes.
package chaos

import (
	"flag"
	"fmt"
	"net/url"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	toxiproxy "github.com/Shopify/toxiproxy/v2"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"spanledger/internal/database"
	"spanledger/internal/engine"
	"spanledger/internal/testrig"
	"spanledger/internal/teststack"
	"spanledger/migrations"
)

var (
	seed = flag.Uint64("seed", 1, "Seed of the traffic, and of the order and targets of the faults.")
	must = teststack.Must
)

func TestMain(m *testing.M) { teststack.Main(m) }

// scale is how much a test of faults does.
type scale struct {
	spans int64
	// rounds is how often each fault happens. Inserts fail for refusal in the first, and briefly in the others.
	rounds  int
	refusal time.Duration
}

func currentScale() scale {
	if testing.Short() {
		return scale{spans: 30_000, rounds: 1, refusal: 2 * time.Second}
	}
	return scale{spans: 1_000_000, rounds: 3, refusal: 150 * time.Second}
}

// rig is a ClickHouse that the services reach through toxiproxy, and the test directly.
type rig struct {
	t          *testing.T
	clickhouse *teststack.ClickHouse
	conn       driver.Conn
	proxy      *toxiproxy.Proxy
	kafka      *testrig.Kafka
	// settings point a service at the servers.
	settings string
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, clickhouse: teststack.StartClickHouse(t, engine.Options{})}
	must(t, migrations.Apply(t.Context(), r.clickhouse.DSN()))
	r.conn = teststack.Connect(t, database.Config{DSN: r.clickhouse.DSN()})
	dsn, err := url.Parse(r.clickhouse.DSN())
	must(t, err)
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(prometheus.NewRegistry()), zerolog.Nop())
	r.proxy = toxiproxy.NewProxy(server, "clickhouse", "127.0.0.1:0", dsn.Host)
	must(t, r.proxy.Start())
	t.Cleanup(r.proxy.Stop)
	dsn.Host = r.proxy.Listen
	r.settings = fmt.Sprintf("clickhouse: {dsn: %q}\nrollups: {quiet: 500ms}\n", dsn)
	return r
}

func (r *rig) addKafka() {
	var err error
	r.kafka, err = testrig.StartKafka(r.t.Context(), testrig.KafkaOptions{Dir: r.t.TempDir()})
	must(r.t, err)
	r.t.Cleanup(func() { r.kafka.Kill() })
	r.settings += fmt.Sprintf("kafka: {brokers: [%q]}\n", r.kafka.Addr)
}

func (r *rig) start(command, settings string) *teststack.Service {
	return teststack.Start(r.t, command, r.settings+settings)
}

// refuseInserts makes every insert into a table fail, until the result is called.
func (r *rig) refuseInserts(table string) (accept func()) {
	alter := func(change string) {
		teststack.Eventually(r.t, func() error { return r.conn.Exec(r.t.Context(), "ALTER TABLE "+table+" "+change) })
	}
	alter("ADD CONSTRAINT IF NOT EXISTS refuse CHECK project = ''")
	return func() { alter("DROP CONSTRAINT IF EXISTS refuse") }
}

func (r *rig) awaitMetric(service *teststack.Service, name string, above float64) {
	r.t.Helper()
	teststack.Eventually(r.t, func() error {
		if value := service.Metric(name); value <= above {
			return fmt.Errorf("%s is %v", name, value)
		}
		return nil
	})
}
