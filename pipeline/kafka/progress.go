package kafka

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"spanledger/schema"
)

const watchInterval = time.Second

// watch follows the partitions' ends on a client of its own, since fetching stops while the sink is full.
func (s *session) watch(ctx context.Context, admin *kadm.Client) {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for {
		if err := s.sampleEnds(ctx, admin); err != nil && ctx.Err() == nil {
			s.report("list_offsets", err)
		}
		lags := map[string]int64{}
		for _, report := range s.Progress() {
			lags[report.Topic] += report.Lag
		}
		for topic := range s.routes {
			s.metrics.lag.WithLabelValues(topic).Set(float64(lags[topic]))
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

func (s *session) sampleEnds(ctx context.Context, admin *kadm.Client) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	asked := time.Now()
	topics := s.assignment.topics()
	if len(topics) == 0 {
		return s.sampleIdle(ctx, admin, asked)
	}
	// Either list may be partial, and the partitions that answered still move on.
	starts, startErr := admin.ListStartOffsets(ctx, topics...)
	ends, endErr := admin.ListCommittedOffsets(ctx, topics...)
	s.assignment.observe(starts, ends, asked)
	if startErr != nil {
		return startErr
	}
	return endErr
}

// sampleIdle is for a member with no partition, which is up to date if it is a spare or there is no topic yet.
func (s *session) sampleIdle(ctx context.Context, admin *kadm.Client, asked time.Time) error {
	err := findTopic(ctx, admin, s.config.Topic)
	missing := errors.Is(err, kerr.UnknownTopicOrPartition)
	if err != nil && !missing {
		return err
	}
	a := &s.assignment
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.joined && len(a.partitions) == 0 || missing {
		a.contact = asked
	}
	return nil
}

func (a *assignment) topics() []string {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	set := kadm.TopicsSet{}
	for id := range a.partitions {
		set.Add(id.topic, id.number)
	}
	return set.Topics()
}

func (a *assignment) observe(starts, ends kadm.ListedOffsets, asked time.Time) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	complete := a.joined
	for id, p := range a.partitions {
		start, hasStart := starts.Lookup(id.topic, id.number)
		end, hasEnd := ends.Lookup(id.topic, id.number)
		if !hasStart || !hasEnd || start.Err != nil || end.Err != nil {
			complete = false
			continue
		}
		p.progress.observe(start.Offset, end.Offset, asked)
		p.progress.advance(p.position(), time.Time{})
	}
	if complete {
		a.contact = asked
	}
}

// position is the first offset that is still to be stored.
func (p *partition) position() int64 {
	if p.inFlight > 0 {
		return p.durable
	}
	return max(p.durable, p.progress.start)
}

// Progress reports on each partition that this member owns, and on the member itself, whose watermark stands
// still while it is cut off from the brokers or the group. Instance and Heartbeat are left to the caller.
func (c *Consumer) Progress() []schema.SourceProgress {
	a := &c.assignment
	a.mutex.Lock()
	defer a.mutex.Unlock()
	member := schema.SourceProgress{
		Project: schema.EveryProject, Source: sourceKafka, Partition: schema.NoPartition, Watermark: a.contact,
	}
	var reports []schema.SourceProgress
	for id, p := range a.partitions {
		reports = append(reports, schema.SourceProgress{
			Project:   c.routes[id.topic].Project,
			Source:    sourceKafka,
			Topic:     id.topic,
			Partition: id.number,
			Watermark: p.progress.at,
			Lag:       max(p.progress.end-max(p.position(), p.progress.start), 0),
		})
	}
	return append(reports, member)
}
