//go:build interop

package interop

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"spanledger/internal/apiclient"
	"spanledger/internal/testrig"
)

// TestSDKTotalsEqualTheModelServersLog runs each agent against a model server of its own.
func TestSDKTotalsEqualTheModelServersLog(t *testing.T) {
	examples := filepath.Join(rig.root, "examples")
	modelServer := buildModelServer(t)
	must(t, testrig.Run(t.Context(), examples, "make", "envs"))

	addrs := freeAddrs(t, 3)
	serve(t, addrs[0], nil, filepath.Join(rig.bin, "spanledger"),
		"up", "--data", t.TempDir(), "--http", addrs[0], "--otlp-http", addrs[1], "--otlp-grpc", addrs[2])
	client, err := apiclient.New(apiclient.Flags{API: addrs[0]})
	must(t, err)

	for _, agent := range []struct{ service, target string }{
		{"python-example", "python"},
		{"typescript-example", "typescript"},
		{"pydantic_ai", "interop-pydantic_ai"},
		{"langgraph", "interop-langgraph"},
		{"openllmetry", "interop-openllmetry"},
		{"otel_openai", "interop-otel_openai"},
	} {
		t.Run(agent.service, func(t *testing.T) {
			model, address := startModelServer(t, modelServer)
			// The explicit key keeps a real one in the developer's shell out of the test.
			must(t, testrig.Run(t.Context(), examples, "make", agent.target, "OPENAI_API_KEY=unused",
				"OPENAI_BASE_URL=http://"+address+"/v1", "OTEL_EXPORTER_OTLP_ENDPOINT=http://"+addrs[1]))

			// An exporter returns only when its spans are stored, so there is nothing to wait for.
			want := servedTotals(t, model.Output())
			var answer struct{ Total map[string]int }
			must(t, client.Get(t.Context(), "/metrics", url.Values{
				"metric": {strings.Join(slices.Collect(maps.Keys(want)), ",")},
				"filter": {fmt.Sprintf("service == %q", agent.service)},
			}, &answer))
			if !maps.Equal(answer.Total, want) {
				t.Errorf("Spanledger counts\n%v, and the model served\n%v", answer.Total, want)
			}
		})
	}
}

func buildModelServer(t *testing.T) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), "model-server")
	must(t, testrig.Run(t.Context(), rig.root, "go", "build", "-o", program, "./examples/model-server"))
	return program
}

func startModelServer(t *testing.T, program string) (model *testrig.Process, address string) {
	t.Helper()
	address = freeAddrs(t, 1)[0]
	model, err := testrig.Start(t.TempDir(), nil, program, "-listen", address)
	must(t, err)
	t.Cleanup(model.Kill)
	must(t, model.Await(t.Context(), func(context.Context) error {
		if !strings.Contains(model.Output(), address) {
			return fmt.Errorf("the model server is not listening on %s", address)
		}
		return nil
	}))
	return model, address
}

// servedTotals sums the model server's log, whose keys are the names of measures, for one complete and priced run.
func servedTotals(t *testing.T, log string) map[string]int {
	t.Helper()
	totals := map[string]int{"traces": 1, "running": 0, "error": 0, "unpriced_calls": 0, "calls_without_usage": 0}
	for line := range strings.Lines(log) {
		if !strings.HasPrefix(line, "{") {
			continue
		}
		var served map[string]any
		must(t, json.Unmarshal([]byte(line), &served))
		totals["llm_calls"]++
		for key, value := range served {
			if count, ok := value.(float64); ok {
				totals[key] += int(count)
			}
		}
	}
	if totals["llm_calls"] == 0 {
		t.Fatal("the agent never called the model")
	}
	return totals
}
