package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"spanledger/internal/testrig"
)

// oneCall is an OTLP/JSON request with one model call of 1,000 input and 100 output tokens.
func oneCall(trace int, model string) string {
	end := time.Now().Add(-time.Hour).UnixNano()
	return fmt.Sprintf(`{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"%032x","spanId":"00000000000000a1","name":"chat",`+
		`"startTimeUnixNano":"%d","endTimeUnixNano":"%d","attributes":[{"key":"gen_ai.operation.name","value":{"stringValue":"chat"}},`+
		`{"key":"gen_ai.request.model","value":{"stringValue":%q}},{"key":"user.id","value":{"stringValue":"Ann@example.com"}},`+
		`{"key":"gen_ai.usage.input_tokens","value":{"intValue":1000}},{"key":"gen_ai.usage.output_tokens","value":{"intValue":100}}]}]}]}]}`,
		trace, end-1e9, end, model)
}

func (s server) send(t *testing.T, body string) {
	t.Helper()
	_, err := request(t.Context(), http.MethodPost, s.otlp+"/v1/traces", "application/json", []byte(body))
	must(t, err)
}

func TestWhatWasAcknowledgedOutlivesAStopAndAKill(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	first := up(t, data)
	first.send(t, oneCall(1, "gpt-4o"))
	must(t, first.Stop())
	if !strings.Contains(first.Output(), "curl '"+first.api) {
		t.Errorf("up printed no first request:\n%s", first.Output())
	}
	second := up(t, data)
	second.send(t, oneCall(2, "gpt-4o"))
	second.Kill()

	// The pseudonym is the same after a restart, and a filter on the address finds it.
	got := up(t, data).totals(t, "metric=traces,cost_usd&filter=user_id==%22ann@example.com%22")
	if got["traces"] != 2 || got["cost_usd"] != 0.007 {
		t.Errorf("totals are %v", got)
	}
}

func TestImportQueryAndRepriceBesideARunningService(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, _ = zipper.Write([]byte(oneCall(1, "house") + "\n" + oneCall(2, "gpt-4o") + "\n"))
	must(t, zipper.Close())
	file := writeFile(t, "spans.jsonl.gz", zipped.String())
	spanledger(t, "import", "--data", data, file)
	s := up(t, data)
	spanledger(t, "import", "--data", data, file)

	query := []string{"query", "cost_usd", "--group-by", "model", "--api", s.api, "--csv"}
	if got := spanledger(t, query...); !strings.Contains(got, "gpt-4o,0.0035,0,0") || !strings.Contains(got, "house,0,1,0") {
		t.Fatalf("before repricing:\n%s", got)
	}
	reprice := []string{"reprice", "--data", data, "--from", "now-1d", "--prices", writeFile(t, "prices.yaml", "models: [{model: house, input: 1, output: 2}]")}
	if got := spanledger(t, append(reprice, "--dry-run")...); !strings.Contains(got, "would change by 0.0012") || s.totals(t, "metric=cost_usd")["cost_usd"] != 0.0035 {
		t.Fatalf("the dry run printed:\n%s", got)
	}
	spanledger(t, reprice...)
	s.send(t, oneCall(3, "house"))
	if got := spanledger(t, query...); !strings.Contains(got, "house,0.0024,0,0") {
		t.Errorf("after repricing:\n%s", got)
	}
	var record struct{ Restatements []map[string]any }
	if must(t, s.get(t.Context(), "restatements", &record)); len(record.Restatements) != 1 {
		t.Errorf("the record is %v", record)
	}
	if got := spanledger(t, "grafana", "--data", data); !strings.Contains(got, "username: reader") || !strings.Contains(got, "file()") {
		t.Errorf("grafana printed:\n%s", got)
	}
}

func TestAMistakeGetsOneClearLine(t *testing.T) {
	t.Parallel()
	running := up(t, t.TempDir())
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer taken.Close()
	free, err := testrig.FreeAddrs(1)
	must(t, err)
	needsKeys := filepath.Join(t.TempDir(), "keys.yaml")
	must(t, os.WriteFile(needsKeys, []byte("access: {require_keys: true}"), 0o600))
	upWith := func(args ...string) []string {
		return append([]string{"up", "--data", t.TempDir(), "--http", "127.0.0.1:0", "--otlp-http", "127.0.0.1:0", "--otlp-grpc", ""}, args...)
	}
	for _, mistake := range []struct {
		binary, want string
		args         []string
	}{
		{"spanledger", "address already in use", upWith("--http", taken.Addr().String())},
		{"spanledger", "address already in use", upWith("--otlp-http", taken.Addr().String())},
		// The port is taken, so this is the answer only if the refusal comes before the bind.
		{"spanledger", "the API needs a key", upWith("--http", taken.Addr().String(), "--config", needsKeys)},
		{"spanledger", "in use by another", upWith("--data", running.data)},
		{"spanledger", free[0], upWith("--kafka", free[0])},
		{"spanledger", free[0], upWith("--kafka", free[0], "--otlp-http", "")},
		{"spanledger", "cannot use ClickHouse at " + free[0], upWith("--clickhouse", "clickhouse://ann:hunter2@"+free[0])},
		{"spanledger", "not of the form", upWith("--clickhouse", "clickhouse://ann:hunter2%@host")},
		{"spanledger", `"brokers"`, upWith("--config", writeFile(t, "typo.yaml", "kafka:\n  brokres: [a]\n"))},
		{"spanledger", "no such file", []string{"import", "--data", running.data, "missing.json"}},
		{"spanledger", free[0], []string{"query", "traces", "--api", "http://" + free[0]}},
		{"ingester", "--clickhouse", []string{"--http", "127.0.0.1:0"}},
		{"api", "--clickhouse", []string{"--http", "127.0.0.1:0"}},
	} {
		stdout, stderr, err := run(t, mistake.binary, mistake.args...)
		if err == nil || stdout != "" || strings.Count(stderr, "\n") != 1 || !strings.Contains(stderr, mistake.want) || strings.Contains(stderr, "hunter2") {
			t.Errorf("%s %v: %v, and printed\n%s%s", mistake.binary, mistake.args, err, stdout, stderr)
		}
	}
}
