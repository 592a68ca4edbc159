package main

import (
	"context"
	"fmt"
	"net/url"

	"spanledger/internal/testrig"
)

const peerExporter = `
processors:
  batch: {send_batch_size: %d, timeout: 2s}
exporters:
  clickhouse:
    endpoint: tcp://%s
    username: %s
    password: %s
    database: %s
    compress: none
    async_insert: false
    timeout: 120s
    sending_queue: {enabled: false}
service:
  telemetry: {logs: {level: warn}}
  pipelines:
    traces: {receivers: [%s], processors: [batch], exporters: [clickhouse]}
`

// startPeer runs the Collector from one receiver into its own schema, tuned as a team would tune it.
func (r *rig) startPeer(ctx context.Context, database string, batch int, receiver, settings string) (*testrig.Process, error) {
	dsn, err := url.Parse(r.engine.DSN())
	if err != nil {
		return nil, err
	}
	password, _ := dsn.User.Password()
	config := fmt.Sprintf("receivers: {%s: %s}", receiver, settings) +
		fmt.Sprintf(peerExporter, batch, dsn.Host, dsn.User.Username(), password, database, receiver)
	return testrig.StartCollector(ctx, r.scratch, "yaml:"+config)
}

func (r *rig) peerSpans(ctx context.Context, database string) (int64, error) {
	return r.count(ctx, "SELECT sum(rows) FROM system.parts WHERE active AND database = ? AND table = 'otel_traces'", database)
}

func (r *rig) awaitPeerSpans(ctx context.Context, database string, want int64) error {
	return await(ctx, func() (bool, error) {
		stored, err := r.peerSpans(ctx, database)
		if err == nil && stored > want {
			err = fmt.Errorf("the Collector stored %d spans, not %d", stored, want)
		}
		return stored == want, err
	})
}

func (r *rig) drainWithPeer(ctx context.Context, database string, t *topic) (cost, error) {
	before, err := r.peerSpans(ctx, database)
	if err != nil {
		return cost{}, err
	}
	group := t.name + "-" + database
	return r.measure(ctx, func() (*testrig.Process, error) {
		return r.startPeer(ctx, database, t.peerBatch, "kafka", fmt.Sprintf(
			"{brokers: [%q], group_id: %s, initial_offset: earliest, traces: {topics: [%s]}}", r.kafka.Addr, group, t.name))
	}, func() error {
		return r.awaitPeerSpans(ctx, database, before+t.totals.AllSpans)
	}, nil)
}
