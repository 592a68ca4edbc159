//go:build interop

package cluster

import (
	"log/slog"
	"testing"
	"time"

	"spanledger/internal/testpipe"
	"spanledger/internal/teststack"
	"spanledger/query"
	"spanledger/retention"
	"spanledger/schema"
	"spanledger/store"
)

func TestRetentionAndErasureReachEveryShard(t *testing.T) {
	traffic, nodes := teststack.Generate(t, 2, 1500), startCluster(t, 2, 1, "")
	service := teststack.Start(t, "up", settings(through(nodes[0])))
	teststack.Send(t, traffic.Requests, service)
	conn := teststack.Connect(t, through(nodes[1]))
	db, later := store.New(conn), time.Now().AddDate(0, 0, 30)
	count := func(from string) uint64 { return teststack.Count(t, conn, "SELECT uniqExact(trace_id) FROM "+from) }
	sweep := func(policy retention.Policy) {
		config := retention.Config{Projects: map[string]retention.Policy{retention.OtherProjects: policy}}
		keeper := retention.New(retention.Options{Config: config, Store: db, Reader: query.New(conn, query.Options{}), Logger: slog.New(slog.DiscardHandler)})
		must(t, keeper.Sweep(t.Context(), later))
	}
	all := count("spans")

	var user string
	must(t, conn.QueryRow(t.Context(), "SELECT max(user_id) FROM traces").Scan(&user))
	eraser := retention.Eraser{Store: db, Rules: testpipe.Rules()}
	receipt, err := eraser.Erase(t.Context(), retention.Subject{Project: schema.DefaultProject, Kind: retention.ByUser, ID: user})
	must(t, err)
	teststack.Send(t, traffic.Requests, service)
	if left := count("spans"); left >= all || len(receipt.Mentions) > 0 {
		t.Errorf("%d of %d traces have spans after %+v", left, all, receipt)
	}
	must(t, service.Exact(traffic.Totals))

	week := retention.Age(7 * 24 * time.Hour)
	sweep(retention.Policy{Content: week, Sample: retention.Sampling{After: week, Share: new(0.3)}})
	if left := count("spans"); left == 0 || left > all/2 || count("contents") > 0 {
		t.Errorf("%d of %d traces have spans after sampling, and %d content", left, all, count("contents"))
	}
	must(t, service.Exact(traffic.Totals))

	sweep(retention.Policy{Summaries: week})
	if left := count("spans") + count("traces") + count("fragments"); left > 0 {
		t.Errorf("%d traces have rows after their age limit", left)
	}
}
