package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"spanledger/internal/testrig"
	"spanledger/internal/workload"
)

const (
	peerHistory, ourHistory = "peer_history", "spanledger_history"
	historyLength           = 30 * 24 * time.Hour
	// historyGap leaves room after the history for the hours of the topics.
	historyGap = 12 * time.Hour
)

// How much of the history is loaded, in tenths.
const (
	firstTenth   = 1
	wholeHistory = 10
)

// loadHistory sends metadata traffic through the ingester, unless it is there already, and returns when it starts.
// The peer gets only the first tenth: its inserts read nothing, so what it holds does not change their cost.
func (r *rig) loadHistory(ctx context.Context, tenths int64) (time.Time, error) {
	ingester, err := r.start(ctx, "ingester", ourHistory, nil)
	if err != nil {
		return time.Time{}, err
	}
	defer ingester.Kill()
	first, err := r.count(ctx, "SELECT min(hour) FROM "+ourHistory+".traces")
	if err != nil {
		return time.Time{}, err
	}
	stored, err := r.count(ctx, "SELECT count() FROM "+ourHistory+".spans")
	if err != nil {
		return time.Time{}, err
	}
	start := time.Unix(first, 0)
	if stored == 0 {
		start = r.began.Add(-historyGap - historyLength)
	}
	for tenth := stored * wholeHistory / r.History; tenth < tenths; tenth++ {
		plan := workload.Plan{
			Shape: workload.Metadata, Seed: r.Seed*1000 + 100 + uint64(tenth), Spans: r.History / wholeHistory,
			Start: start.Add(time.Duration(tenth) * historyLength / wholeHistory),
		}
		plan.Rate = float64(r.History) / historyLength.Seconds()
		fmt.Fprintf(os.Stderr, "%s loading tenth %d of the history\n", time.Now().Format(time.TimeOnly), tenth+1)
		if _, err := send(ctx, plan, post(ingester.otlpHTTP, protobufType)); err != nil {
			return start, err
		}
		if tenth == 0 && !r.NoPeer {
			if err := r.loadPeer(ctx, plan); err != nil {
				return start, err
			}
		}
	}
	return start, errors.Join(ingester.Stop(), r.rollUp(ctx, ourHistory), r.awaitMerges(ctx))
}

func (r *rig) loadPeer(ctx context.Context, plan workload.Plan) error {
	addrs, err := testrig.FreeAddrs(1)
	if err != nil {
		return err
	}
	collector, err := r.startPeer(ctx, peerHistory, 50_000, "otlp", fmt.Sprintf("{protocols: {http: {endpoint: %q}}}", addrs[0]))
	if err != nil {
		return err
	}
	defer collector.Kill()
	totals, err := send(ctx, plan, post("http://"+addrs[0], protobufType))
	if err != nil {
		return err
	}
	return r.awaitPeerSpans(ctx, peerHistory, totals.AllSpans)
}
