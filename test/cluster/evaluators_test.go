//go:build interop

package cluster

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"spanledger/api"
	"spanledger/internal/teststack"
)

func TestEvaluatorsOnTwoShardsOutliveAKill(t *testing.T) {
	var asked atomic.Int64
	reached := make(chan struct{})
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, _ = io.Copy(io.Discard, r.Body); asked.Add(1) == 3 {
			close(reached)
			<-r.Context().Done()
		}
		_, _ = io.WriteString(w, `{"choices": [{"message": {"content": "{\"score\": 5}"}}], "usage": {"prompt_tokens": 10, "completion_tokens": 1}}`)
	}))
	t.Cleanup(model.Close)
	traffic, nodes := teststack.Generate(t, 3, 300), startCluster(t, 2, 1, "")
	service := teststack.Start(t, "up", settings(through(nodes[0]))+fmt.Sprintf(`evaluators:
  interval: 200ms
  settle: 2s
  idle: 2s
  rules: [{name: short, max_steps: 3}]
  judges: [{name: good, prompt: "Is it good?"}]
  models: [{name: m, url: %q, model: gpt-4o, concurrency: 1}]`, model.URL))
	teststack.Send(t, traffic.Requests, service)
	teststack.Eventually(t, func() error {
		select {
		case <-reached:
			return nil
		default:
			return fmt.Errorf("the model was asked %d times", asked.Load())
		}
	})
	service.Kill()
	service.Restart()
	must(t, service.Command("evaluators", "run", "--from", "2020-01-01"))

	conn := teststack.Connect(t, through(nodes[1]))
	traces := int64(teststack.Count(t, conn, "SELECT count() FROM traces FINAL"))
	teststack.Eventually(t, func() error {
		var answer api.Evaluators
		if err := service.JSON("evaluators", &answer); err != nil {
			return err
		}
		rule, judge := answer.Evaluators[0], answer.Evaluators[1]
		// Only the request that the kill cut off is sent twice, and it stays in the spend.
		if rule.Counts.Total() != traces || judge.Counts.Total() != traces || judge.Status != "running" ||
			asked.Load() != judge.Counts.Passed+1 || judge.Spend.Calls != asked.Load() || judge.Spend.EstimatedCalls != 1 {
			return fmt.Errorf("%d traces and %d requests gave %+v, %+v and %+v", traces, asked.Load(), rule, judge, judge.Spend)
		}
		return nil
	})
	must(t, service.Exact(traffic.Totals))
}
