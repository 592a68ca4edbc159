package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"spanledger/pipeline/intake"
	"spanledger/pipeline/otlp"
	"spanledger/schema"
)

// ReasonLost is the reason of a rejection that stands for records that Kafka deleted before they were read.
const ReasonLost = "offsets_lost"

// errorPause keeps an error that every fetch repeats from spinning.
const errorPause = 100 * time.Millisecond

// chunk is one partition's share of a poll.
type chunk struct {
	partition *partition
	fetched   kgo.FetchPartition
	// lost is the offsets before the records that Kafka no longer has.
	lost offsetRange

	// The rest describes the last payload submitted, which becomes durable after all before it.
	wait      func(context.Context) error
	next      kgo.EpochOffset
	timestamp time.Time
}

// offsetRange is half-open.
type offsetRange struct{ from, to int64 }

// poll feeds the sink until ctx ends or the sink fails. It never waits for a receipt.
func (s *session) poll(ctx context.Context) error {
	for ctx.Err() == nil {
		// An idle poll ends now and then, so that a loss is noticed on a quiet topic too.
		pollCtx, cancel := context.WithTimeout(ctx, watchInterval)
		fetches := s.client.PollFetches(pollCtx)
		cancel()
		s.decompressor.renew()
		chunks := s.assignment.claim(fetches)
		skipUnreadable(s.client, chunks)
		s.client.AllowRebalance()

		if err := s.feedAll(ctx, chunks); err != nil {
			return fmt.Errorf("handing over Kafka records: %w", err)
		}
		if err := s.checkErrors(ctx, fetches); err != nil {
			return err
		}
	}
	return nil
}

// skipUnreadable moves past a batch that would otherwise stall its partition for good.
func skipUnreadable(client *kgo.Client, chunks []*chunk) {
	for _, c := range chunks {
		if batch, ok := errors.AsType[*kgo.ErrDecompressTooLarge](c.fetched.Err); ok {
			client.SetOffsets(map[string]map[int32]kgo.EpochOffset{
				batch.Topic: {batch.Partition: {Epoch: batch.Epoch, Offset: batch.NextOffset}},
			})
		}
	}
}

func (s *session) checkErrors(ctx context.Context, fetches kgo.Fetches) (fatal error) {
	failed := false
	fetches.EachError(func(topic string, partition int32, err error) {
		loss, isLoss := errors.AsType[*kgo.ErrDataLoss](err)
		switch {
		case ctx.Err() != nil, errors.Is(err, context.DeadlineExceeded):
		case errors.Is(err, errOverBudget), errors.Is(err, kgo.ErrMaxDecompress):
		case errors.Is(err, kerr.UnknownTopicID):
			fatal = errTopicRecreated
		case isLoss:
			s.metrics.errors.WithLabelValues("log_truncated").Inc()
			s.log.Error("the Kafka broker lost records that it had served; reading on from where its log now stands",
				"topic", topic, "partition", partition, "read_to", loss.ConsumedTo, "reset_to", loss.ResetTo)
		default:
			failed = true
			s.report("fetch", err, "topic", topic, "partition", partition)
		}
	})
	if failed && fetches.NumRecords() == 0 {
		time.Sleep(errorPause)
	}
	return fatal
}

// feedAll hands every chunk on to be settled, fed or not, so that none stays in flight.
func (s *session) feedAll(ctx context.Context, chunks []*chunk) (err error) {
	for _, c := range chunks {
		if err == nil {
			err = s.feed(ctx, c)
		}
		c.fetched = kgo.FetchPartition{} // The records must not wait in memory for their receipt.
		s.unsettled <- c
	}
	return err
}

func (s *session) feed(ctx context.Context, c *chunk) error {
	if c.lost.to > c.lost.from {
		if err := s.submitLoss(ctx, c); err != nil {
			return err
		}
	}
	if batch, ok := errors.AsType[*kgo.ErrDecompressTooLarge](c.fetched.Err); ok {
		payload := s.payload(c.partition.id, batch.Offset)
		payload.Undecodable = fmt.Errorf("a batch of %d records cannot be decompressed: either it is damaged, or %w", batch.NextOffset-batch.Offset, otlp.ErrTooLarge)
		return s.submit(ctx, c, payload, kgo.EpochOffset{Epoch: batch.Epoch, Offset: batch.NextOffset})
	}
	return s.feedRecords(ctx, c)
}

func (s *session) feedRecords(ctx context.Context, c *chunk) error {
	payload := s.payload(c.partition.id, 0)
	var records, size int
	defer func() {
		s.metrics.records.WithLabelValues(c.partition.id.topic).Add(float64(records))
		s.metrics.bytes.WithLabelValues(c.partition.id.topic).Add(float64(size))
	}()
	for _, record := range c.fetched.Records {
		if c.partition.stopped.Load() || ctx.Err() != nil {
			return nil
		}
		next := kgo.EpochOffset{Epoch: record.LeaderEpoch, Offset: record.Offset + 1}
		if record.Attrs.IsControl() || len(record.Value) == 0 {
			c.next = next
			continue
		}
		payload.Position.Offset = record.Offset
		payload.Data, payload.Undecodable = Protobuf(&s.transcoder, payload.Signal, record.Value)
		if err := s.submit(ctx, c, payload, next); err != nil {
			return err
		}
		c.timestamp = record.Timestamp
		records, size = records+1, size+len(record.Value)
	}
	return nil
}

// submitLoss stores the loss as a rejection too, so that it outlives the log line.
func (s *session) submitLoss(ctx context.Context, c *chunk) error {
	id, count := c.partition.id, c.lost.to-c.lost.from
	s.metrics.lost.WithLabelValues(id.topic).Add(float64(count))
	s.log.Error("DATA LOST: Kafka deleted records before they were read; raise the topic's retention",
		"topic", id.topic, "partition", id.number, "first_offset", c.lost.from, "records", count)
	payload := s.payload(id, c.lost.from)
	payload.Rejections = []schema.Rejection{{
		Position: payload.Position,
		Index:    -1,
		Reason:   ReasonLost,
		Detail:   fmt.Sprintf("Kafka deleted offsets %d to %d before they were read", c.lost.from, c.lost.to-1),
	}}
	return s.submit(ctx, c, payload, kgo.EpochOffset{Epoch: -1, Offset: c.lost.to})
}

func (s *session) payload(id partitionID, offset int64) intake.Payload {
	route := s.routes[id.topic]
	return intake.Payload{
		Project:  route.Project,
		Signal:   route.Signal,
		Position: schema.Position{Source: sourceKafka, Topic: id.topic, Partition: id.number, Offset: offset},
	}
}

func (s *session) submit(ctx context.Context, c *chunk, payload intake.Payload, next kgo.EpochOffset) error {
	receipt, err := s.sink.Submit(ctx, payload)
	if err == nil {
		c.wait, c.next = receipt.Wait, next
	}
	return err
}
