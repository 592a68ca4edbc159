package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"math"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"spanledger/internal/database"
	"spanledger/internal/testrig"
	"spanledger/internal/workload"
	"spanledger/store"
)

// service is one of our binaries, with default settings but for its addresses.
type service struct {
	*testrig.Process
	url, otlpHTTP, otlpGRPC string
}

func (r *rig) start(ctx context.Context, binary, database string, env []string, args ...string) (service, error) {
	addrs, err := testrig.FreeAddrs(3)
	if err != nil {
		return service{}, err
	}
	s := service{url: "http://" + addrs[0], otlpHTTP: "http://" + addrs[1], otlpGRPC: addrs[2]}
	args = append(args, "--clickhouse", r.dsn(database), "--http", addrs[0])
	if binary == "ingester" {
		args = append(args, "--otlp-http", addrs[1], "--otlp-grpc", addrs[2])
	}
	if s.Process, err = testrig.Start(r.scratch, env, filepath.Join(r.scratch, binary), args...); err != nil {
		return s, err
	}
	return s, s.Await(ctx, testrig.Answers(s.url+"/readyz"))
}

func (r *rig) startConsumer(ctx context.Context, database, topic string) (service, error) {
	return r.start(ctx, "ingester", database, []string{"SPANLEDGER_KAFKA_GROUP=" + topic + "-" + database},
		"--kafka", r.kafka.Addr, "--topic", topic)
}

// rollUp does at once what an ingester does when an hour has fallen quiet.
func (r *rig) rollUp(ctx context.Context, name string) error {
	conn, err := database.Open(ctx, r.dsn(name))
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	return store.NewRollups(conn, store.DefaultRollupConfig(), slog.Default(), nil).Rebuild(ctx)
}

func (r *rig) drainWithOurs(ctx context.Context, database string, t *topic) (cost, error) {
	// The API makes the schema, so that the peer's and our start-up are alike: neither is a first one.
	api, err := r.start(ctx, "api", database, nil)
	if err != nil {
		return cost{}, err
	}
	api.Kill()
	heldBefore, err := r.heldSpans(ctx, database)
	if err != nil {
		return cost{}, err
	}
	used, err := r.measure(ctx, func() (*testrig.Process, error) {
		ingester, err := r.startConsumer(ctx, database, t.name)
		return ingester.Process, err
	}, func() error {
		return await(ctx, func() (bool, error) {
			lag, err := r.kafka.Lag(ctx, t.name+"-"+database, t.name)
			return err == nil && lag == 0, nil
		})
	}, func() error { return r.rollUp(ctx, database) })
	if err != nil {
		return used, err
	}
	held, err := r.heldSpans(ctx, database)
	if ordinary := t.totals.AllSpans - t.totals.Spans; err == nil && held-heldBefore != ordinary {
		err = fmt.Errorf("%d ordinary spans are held, not %d", held-heldBefore, ordinary)
	}
	if err != nil {
		return used, err
	}
	return used, r.checkTotals(ctx, database, t.plan.Start, t.plan.Start.Add(time.Hour), t.totals)
}

func (r *rig) heldSpans(ctx context.Context, database string) (int64, error) {
	return r.count(ctx, "SELECT sum(length(held.span)) FROM "+database+".held_spans")
}

// checkTotals compares REST's answer, and the number of stored spans, with what was sent.
func (r *rig) checkTotals(ctx context.Context, database string, from, to time.Time, totals workload.Totals) error {
	api, err := r.start(ctx, "api", database, nil)
	if err != nil {
		return err
	}
	defer api.Kill()
	want := totals.Measures()
	var answer struct{ Total map[string]float64 }
	if err := api.get(ctx, "metrics?metric="+strings.Join(slices.Collect(maps.Keys(want)), ",")+between(from, to), &answer); err != nil {
		return err
	}
	for name, value := range want {
		if math.Abs(answer.Total[name]-value) > 1e-9 {
			return fmt.Errorf("%s is %v, not %v", name, answer.Total[name], value)
		}
	}
	stored, err := r.count(ctx, "SELECT count() FROM "+database+".spans WHERE day >= toDate(?) AND start >= ? AND start < ?", from.UTC(), from, to)
	if err == nil && stored != totals.Spans {
		err = fmt.Errorf("%d spans are stored, not %d", stored, totals.Spans)
	}
	return err
}

func between(from, to time.Time) string {
	return "&from=" + strconv.FormatInt(from.Unix(), 10) + "&to=" + strconv.FormatInt(to.Unix(), 10)
}

type statusError int

func (e statusError) Error() string { return "status " + strconv.Itoa(int(e)) }

// get reads a REST answer. The query may be written plainly, with spaces and quotes.
func (s service) get(ctx context.Context, route string, into any) error {
	path, query, _ := strings.Cut(route, "?")
	parameters := url.Values{}
	for pair := range strings.SplitSeq(query, "&") {
		if key, value, found := strings.Cut(pair, "="); found {
			parameters.Set(key, value)
		}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url+"/api/v1/"+path+"?"+parameters.Encode(), nil)
	if err != nil {
		return err
	}
	body, err := do(request)
	if err != nil || into == nil {
		return err
	}
	return json.Unmarshal(body, into)
}

func do(request *http.Request) ([]byte, error) {
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %w: %.300s", request.URL.RequestURI(), statusError(response.StatusCode), body)
	}
	return body, err
}
