//go:build interop

package interop

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"spanledger/internal/apiclient"
	"spanledger/internal/cases"
)

// corpus is accounting cases put together: their OTLP/JSON requests, and each trace's right values.
type corpus struct {
	spans, logs [][]byte
	traces      map[string]cases.Values
}

func loadCases(t *testing.T, prefix string) corpus {
	t.Helper()
	c := corpus{traces: map[string]cases.Values{}}
	for _, one := range cases.All(t) {
		if strings.HasPrefix(one.Name, prefix) {
			c.spans, c.logs = append(c.spans, one.Spans...), append(c.logs, one.Logs...)
			maps.Copy(c.traces, one.Traces)
		}
	}
	if len(c.traces) == 0 {
		t.Fatalf("no case starts with %s", prefix)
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
	sums := map[string]float64{"traces": float64(len(c.traces))}
	for id, expected := range c.traces {
		var summary map[string]any
		must(t, json.Unmarshal(get(t, api, "/traces/"+id, nil), &summary))
		for _, fault := range expected.Diff(summary) {
			t.Errorf("trace %s: %s", id, fault)
		}
		for _, measure := range summed {
			value, _ := summary[measure].(float64)
			sums[measure] += value
		}
	}
	want := cases.Values{}
	for measure, sum := range sums {
		want[measure] = sum
	}
	for _, fault := range want.Diff(totals(t, api, append(summed, "traces")...)) {
		t.Errorf("in total: %s", fault)
	}
}

// totals run from before the earliest case until now.
func totals(t *testing.T, api string, measures ...string) map[string]any {
	t.Helper()
	var answer struct{ Total map[string]any }
	params := url.Values{"metric": {strings.Join(measures, ",")}, "from": {"2026-11-01T00:00:00Z"}}
	must(t, json.Unmarshal(get(t, api, "/metrics", params), &answer))
	return answer.Total
}

func get(t *testing.T, api, route string, params url.Values) []byte {
	t.Helper()
	client, err := apiclient.New(apiclient.Flags{API: api})
	must(t, err)
	var answer json.RawMessage
	if err := client.Get(t.Context(), route, params, &answer); err != nil {
		t.Fatalf("%s: %v", route, err)
	}
	return answer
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
