//go:build interop

package interop

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"spanledger/internal/database"
)

func TestCollectorToKafkaToMetrics(t *testing.T) {
	cases := loadCases(t, "")
	for _, encoding := range []string{"otlp_proto", "otlp_json"} {
		for _, keyed := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s,keyed=%t", encoding, keyed), func(t *testing.T) {
				t.Parallel()
				s := newStack(t)
				s.ingester()
				s.ingester()
				api := s.api()
				s.sendAmongOrdinaryTraffic(s.collector(encoding, keyed), cases)
				s.awaitCommitted(s.name)
				cases.check(t, api)
				checkLogsArrived(t, api)

				replay := s.name + "_replay"
				s.ingester("SPANLEDGER_KAFKA_GROUP=" + replay)
				s.awaitCommitted(replay)
				cases.check(t, api)
			})
		}
	}
}

// sendAmongOrdinaryTraffic puts on the topic directly the few requests that bend OTLP further than
// the Collector accepts, as another producer would.
func (s *stack) sendAmongOrdinaryTraffic(collector string, cases corpus) {
	producer, err := kgo.NewClient(kgo.SeedBrokers(rig.kafka.Addr), kgo.AllowAutoTopicCreation())
	must(s.t, err)
	defer producer.Close()
	var refused atomic.Int64
	var senders errgroup.Group
	senders.SetLimit(16)
	for _, request := range cases.spans {
		senders.Go(func() error { return post(collector+"/v1/traces", oneSpan("http.request.method", "GET")) })
		senders.Go(func() error {
			if post(collector+"/v1/traces", request) == nil {
				return nil
			}
			refused.Add(1)
			record := &kgo.Record{Topic: s.spansTopic(), Value: request}
			return producer.ProduceSync(s.t.Context(), record).FirstErr()
		})
	}
	must(s.t, senders.Wait())
	if refused.Load() > 5 {
		s.t.Fatalf("the Collector refused %d of %d requests", refused.Load(), len(cases.spans))
	}
	corpus{logs: cases.logs}.send(s.t, collector)
}

// checkLogsArrived looks at a case whose messages are only in its log records.
func checkLogsArrived(t *testing.T, api string) {
	t.Helper()
	trace := get(t, api, "/traces/5773aec676b50a3b8b5e3b551ebd05c6", nil)
	if !bytes.Contains(trace, []byte("Check orders A-1042 and A-1043 and refund the first.")) {
		t.Errorf("no message from the logs in %.3000s", trace)
	}
}

// oneSpan is a request with a new trace of one span, which has the given attribute keys and values.
func oneSpan(attributes ...string) []byte {
	var list []string
	for i := 0; i < len(attributes); i += 2 {
		list = append(list, fmt.Sprintf(`{"key":%q,"value":{"stringValue":%q}}`, attributes[i], attributes[i+1]))
	}
	id, end := make([]byte, 16), time.Now().Add(-time.Second).UnixNano()
	rand.Read(id)
	return fmt.Appendf(nil, `{"resourceSpans":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"shop"}}]},
		"scopeSpans":[{"spans":[{"traceId":"%x","spanId":"%x","name":"work","kind":2,
		"startTimeUnixNano":"%d","endTimeUnixNano":"%d","attributes":[%s]}]}]}]}`, id, id[:8], end-1e6, end, strings.Join(list, ","))
}

func TestTenMegabyteSpansPassEveryHop(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	collector := s.collector("otlp_proto", false)
	noise := make([]byte, 5<<20)
	rand.Read(noise)
	const spans = 3
	var senders errgroup.Group
	for range spans {
		senders.Go(func() error {
			return post(collector+"/v1/traces", oneSpan("gen_ai.operation.name", "chat", "gen_ai.prompt", fmt.Sprintf("%x", noise)))
		})
	}
	must(t, senders.Wait())
	s.ingester()
	s.awaitCommitted(s.name)
	if got := totals(t, s.api(), "llm_calls")["llm_calls"]; got != float64(spans) {
		t.Errorf("%v calls arrived", got)
	}
}

func TestComposeGivesGrafanaAReaderOfTheWritersDatabase(t *testing.T) {
	t.Parallel()
	addr := freeAddrs(t, 1)[0]
	serve(t, addr, []string{"CLICKHOUSE_ADDRESS=" + rig.clickhouse}, rig.bin+"/api", "--config", deployed("spanledger.yaml"), "--http", addr)
	grafana, err := clickhouse.Open(&clickhouse.Options{
		Addr:     []string{rig.clickhouse},
		Auth:     clickhouse.Auth{Database: database.DefaultName, Username: "grafana", Password: os.Getenv(readerPassword)},
		Settings: clickhouse.Settings{"max_execution_time": 30},
	})
	must(t, err)
	defer grafana.Close()
	must(t, grafana.Exec(t.Context(), "SELECT count() FROM traces"))
	const accessDenied = 497
	if err := grafana.Exec(t.Context(), "TRUNCATE TABLE traces"); !database.HasCode(err, accessDenied) {
		t.Errorf("emptying a table gave %v", err)
	}
}
