//go:build interop

package interop

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"spanledger/internal/testrig"
)

// stack is the services of docker-compose.yml as local processes, on the files in deploy/.
type stack struct {
	t *testing.T
	// name is the consumer group's, the database's and the start of the topics'.
	name string
	bin  string
}

func newStack(t *testing.T) *stack {
	return &stack{t: t, name: "spanledger_" + rand.Text()[:8], bin: rig.bin}
}

func (s *stack) spansTopic() string { return s.name + "_spans" }
func (s *stack) logsTopic() string  { return s.name + "_logs" }

// collector returns the URL for OTLP over HTTP. Its topics are created by the first record.
func (s *stack) collector(encoding string, keyed bool) string {
	addrs := freeAddrs(s.t, 2)
	local := fmt.Sprintf(`yaml:
receivers: {otlp: {protocols: {http: {endpoint: %q}, grpc: {endpoint: %q}}}}
exporters:
  kafka:
    brokers: [%q]
    traces: {topic: %s, encoding: %[6]s}
    logs: {topic: %[5]s, encoding: %[6]s}
    partition_traces_by_id: %[7]t
    partition_logs_by_trace_id: %[7]t
`, addrs[0], addrs[1], rig.kafka.Addr, s.spansTopic(), s.logsTopic(), encoding, keyed)
	p, err := testrig.StartCollector(s.t.Context(), s.t.TempDir(), deployed("collector.yaml"), local)
	must(s.t, err)
	s.t.Cleanup(p.Kill)
	return "http://" + addrs[0]
}

// environment points deploy/spanledger.yaml at this stack.
func (s *stack) environment(more ...string) []string {
	return append([]string{
		"SPANLEDGER_CONFIG=" + deployed("spanledger.yaml"),
		fmt.Sprintf("SPANLEDGER_CLICKHOUSE_DSN=clickhouse://writer:%s@%s/%s", os.Getenv(writerPassword), rig.clickhouse, s.name),
		"SPANLEDGER_KAFKA_BROKERS=" + rig.kafka.Addr,
		"SPANLEDGER_KAFKA_TOPIC=" + s.spansTopic(),
		"SPANLEDGER_KAFKA_LOGS_TOPIC=" + s.logsTopic(),
		"SPANLEDGER_KAFKA_GROUP=" + s.name,
	}, more...)
}

func (s *stack) ingester(env ...string) *testrig.Process {
	addr := freeAddrs(s.t, 1)[0]
	return serve(s.t, addr, s.environment(env...), filepath.Join(s.bin, "ingester"), "--http", addr)
}

// api returns the API's URL.
func (s *stack) api(env ...string) string {
	addr := freeAddrs(s.t, 1)[0]
	serve(s.t, addr, s.environment(env...), filepath.Join(s.bin, "api"), "--http", addr)
	return "http://" + addr
}

// awaitCommitted returns once the group has committed, and so stored, all that its topics hold.
func (s *stack) awaitCommitted(group string) {
	s.t.Helper()
	must(s.t, testrig.Poll(s.t.Context(), func(ctx context.Context) error {
		lag, err := rig.kafka.Lag(ctx, group, s.spansTopic(), s.logsTopic())
		if err == nil && lag > 0 {
			return fmt.Errorf("%d records are not committed", lag)
		}
		return err
	}))
}

// serve runs a program until the test ends, when it must stop cleanly, and waits until it is ready at addr.
func serve(t *testing.T, addr string, env []string, program string, args ...string) *testrig.Process {
	t.Helper()
	p, err := testrig.Start(t.TempDir(), env, program, args...)
	must(t, err)
	must(t, p.Await(t.Context(), testrig.Answers("http://"+addr+"/readyz")))
	t.Cleanup(func() {
		if err := p.Stop(); err != nil {
			t.Error(err)
		} else if t.Failed() {
			t.Logf("%s wrote:\n%s", filepath.Base(program), p.Output())
		}
	})
	return p
}

func freeAddrs(t *testing.T, n int) []string {
	t.Helper()
	addrs, err := testrig.FreeAddrs(n)
	must(t, err)
	return addrs
}
