package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"spanledger/internal/testrig"
)

// cost is what it took to store some spans.
type cost struct {
	usage
	clickHouseSeconds float64
	wall              time.Duration
}

func (c cost) rate(spans int64) float64 { return float64(spans) / (c.cpuSeconds + c.clickHouseSeconds) }

func (c cost) describe(spans int64) string {
	return fmt.Sprintf("%s (%.1f + %.1f s)", thousands(c.rate(spans)), c.cpuSeconds, c.clickHouseSeconds)
}

// measure counts the CPU of a process from its start until its work is done, and that of ClickHouse until the
// work that follows, merges included, is done too.
func (r *rig) measure(ctx context.Context, start func() (*testrig.Process, error), work, afterwards func() error) (c cost, err error) {
	before, err := usageOf(r.engine.PID())
	if err != nil {
		return c, err
	}
	began := time.Now()
	process, err := start()
	if err != nil {
		return c, err
	}
	if err = work(); err == nil {
		c.wall = time.Since(began)
		c.usage, err = usageOf(process.PID())
	}
	if err = errors.Join(err, process.Stop()); err == nil && afterwards != nil {
		err = afterwards()
	}
	if err != nil {
		return c, err
	}
	if err := r.awaitMerges(ctx); err != nil {
		return c, err
	}
	after, err := usageOf(r.engine.PID())
	c.clickHouseSeconds = after.cpuSeconds - before.cpuSeconds
	return c, err
}

var ingestColumns = []string{
	"Workload", "Records", "Spans", "Bytes a span", "Collector (own + ClickHouse CPU)", "Spanledger", "Ratio", "Our peak memory",
}

func (r *rig) compare(ctx context.Context, t *topic, peerDatabase, ourDatabase string) (cells []string, err error) {
	var peer cost
	if !r.NoPeer {
		if peer, err = r.drainWithPeer(ctx, peerDatabase, t); err != nil {
			return nil, err
		}
	}
	ours, err := r.drainWithOurs(ctx, ourDatabase, t)
	spans := t.totals.AllSpans
	return []string{
		t.shape.Name, t.keys, thousands(float64(spans)), fmt.Sprint(t.bytes / spans), peer.describe(spans), ours.describe(spans),
		times(ours.rate(spans) / peer.rate(spans)), megabytes(ours.peakBytes),
	}, err
}

func (r *rig) ingestIntoEmpty(ctx context.Context) error {
	const peer, ours = "peer_empty", "spanledger_empty"
	table("Spans per CPU-second, into an empty database", append(ingestColumns, "Bytes on disk a span: Collector / ours")...)
	return r.eachTopic(ctx, func(t *topic) error {
		if err := errors.Join(r.drop(ctx, peer), r.drop(ctx, ours)); err != nil {
			return err
		}
		cells, err := r.compare(ctx, t, peer, ours)
		if err != nil {
			return err
		}
		theirs, peerErr := r.diskBytes(ctx, peer)
		own, ownErr := r.diskBytes(ctx, ours)
		spans := t.totals.AllSpans
		row(append(cells, fmt.Sprintf("%d / %d (%s)", theirs/spans, own/spans, times(float64(own)/float64(theirs))))...)
		return errors.Join(peerErr, ownErr)
	})
}

func (r *rig) ingestIntoFull(ctx context.Context) error {
	if _, err := r.loadHistory(ctx, wholeHistory); err != nil {
		return err
	}
	table("Spans per CPU-second, into a full database", ingestColumns...)
	return r.eachTopic(ctx, func(t *topic) error {
		cells, err := r.compare(ctx, t, peerHistory, ourHistory)
		if err == nil {
			row(cells...)
		}
		return err
	})
}
