//go:build interop

package interop

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spanledger/internal/apiclient"
)

// corpus is the accounting cases: their OTLP/JSON requests, and each trace's right values.
type corpus struct {
	spans, logs [][]byte
	traces      map[string]map[string]any
}

func loadCases(t *testing.T, pattern string) corpus {
	t.Helper()
	dirs, err := filepath.Glob(filepath.Join(rig.root, "testdata", "cases", pattern))
	must(t, err)
	c := corpus{traces: map[string]map[string]any{}}
	for _, dir := range dirs {
		var expect struct{ Traces map[string]map[string]any }
		data, err := os.ReadFile(filepath.Join(dir, "expect.json"))
		must(t, err)
		must(t, json.Unmarshal(data, &expect))
		maps.Copy(c.traces, expect.Traces)
		for name, into := range map[string]*[][]byte{"spans.jsonl": &c.spans, "logs.jsonl": &c.logs} {
			data, _ := os.ReadFile(filepath.Join(dir, name))
			for line := range bytes.Lines(data) {
				*into = append(*into, line)
			}
		}
	}
	if len(c.traces) == 0 {
		t.Fatalf("no case matches %s", pattern)
	}
	return c
}

// send posts every request to an OTLP receiver, which must take them all.
func (c corpus) send(t *testing.T, otlp string) {
	t.Helper()
	for _, request := range c.spans {
		must(t, post(otlp+"/v1/traces", request))
	}
	for _, request := range c.logs {
		must(t, post(otlp+"/v1/logs", request))
	}
}

// check compares each trace's summary with its case, and the metrics with the sum of the summaries.
func (c corpus) check(t *testing.T, api string) {
	t.Helper()
	summed := strings.Fields(`spans llm_calls tool_calls tool_errors input_tokens output_tokens cache_read_tokens
		cache_write_tokens reasoning_tokens guardrail_checks guardrail_triggers unpriced_calls cost_usd`)
	want := map[string]float64{"traces": float64(len(c.traces))}
	for id, expected := range c.traces {
		var summary map[string]any
		get(t, api, "/traces/"+id, nil, &summary)
		for field, value := range expected {
			if !same(summary[field], value) {
				t.Errorf("trace %s: %s is %v, not %v", id, field, summary[field], value)
			}
		}
		for _, measure := range summed {
			want[measure] += number(summary[measure])
		}
	}
	got := totals(t, api, append(summed, "traces")...)
	for measure, value := range want {
		if !same(got[measure], value) {
			t.Errorf("the total of %s is %v, not %v", measure, got[measure], value)
		}
	}
}

// totals are over all time: the cases have fixed times.
func totals(t *testing.T, api string, measures ...string) map[string]any {
	t.Helper()
	var answer struct{ Total map[string]any }
	get(t, api, "/metrics", url.Values{"metric": {strings.Join(measures, ",")}, "from": {"2026-11-01T00:00:00Z"}, "to": {"2030-01-01T00:00:00Z"}}, &answer)
	return answer.Total
}

func same(got, want any) bool {
	if n, ok := want.(float64); ok {
		return math.Abs(number(got)-n) <= 2e-8
	}
	return got == want
}

// number is NaN, which equals nothing, for anything but a number.
func number(value any) float64 {
	text, _ := value.(json.Number)
	if n, err := text.Float64(); err == nil {
		return n
	}
	return math.NaN()
}

func get(t *testing.T, api, route string, params url.Values, into any) {
	t.Helper()
	client, err := apiclient.New(apiclient.Flags{API: api})
	must(t, err)
	must(t, client.Get(t.Context(), route, params, into))
}

func post(url string, request []byte) error {
	response, err := http.Post(url, "application/json", bytes.NewReader(request))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s: %.300s", url, response.Status, answer)
	}
	return err
}
