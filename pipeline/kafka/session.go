package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"spanledger/pipeline/otlp"
)

// maxUnsettled bounds the chunks that wait to become durable. The sink's own limit is normally met first.
const maxUnsettled = 4096

var errTopicRecreated = errors.New("a topic was deleted")

// session is the life of one group client.
type session struct {
	*Consumer
	client       *kgo.Client
	decompressor budgetedDecompressor
	transcoder   otlp.Transcoder
	unsettled    chan *chunk
}

func (c *Consumer) runSession(ctx context.Context, admin *kgo.Client) (err error) {
	s := &session{Consumer: c, unsettled: make(chan *chunk, maxUnsettled)}
	s.decompressor.inner, _ = admin.OptValue(kgo.WithDecompressor).(kgo.Decompressor)
	// Closing the client must not wait for a broker that is down.
	clientCtx, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	if s.client, err = newClient(c.config, s.options(clientCtx)...); err != nil {
		return err
	}

	feedCtx, stopFeeding := context.WithCancelCause(ctx)
	settleCtx, stopSettling := context.WithCancel(clientCtx)
	defer stopSettling()
	context.AfterFunc(feedCtx, func() { time.AfterFunc(c.drainTimeout, stopSettling) })
	var workers sync.WaitGroup
	workers.Go(func() { s.settle(settleCtx, stopFeeding) })
	workers.Go(func() { s.watch(feedCtx, kadm.NewClient(admin)) })
	stopFeeding(s.poll(feedCtx))
	close(s.unsettled)
	workers.Wait()

	left := time.AfterFunc(requestTimeout, abandon)
	defer left.Stop()
	s.client.CloseAllowingRebalance() // It revokes, which commits.
	c.assignment.leave()
	return context.Cause(feedCtx)
}

func (s *session) options(ctx context.Context) []kgo.Opt {
	return append(append(FetchOptions(), s.groupOptions...),
		kgo.WithContext(ctx),
		kgo.WithDecompressor(&s.decompressor),
		kgo.ConsumerGroup(s.config.Group),
		kgo.ConsumeTopics(s.topics...),
		// After a broker's data loss, read again and never skip.
		kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
		kgo.AutoCommitMarks(),
		kgo.AutoCommitCallback(s.committed),
		// Blocked only while a poll's records are matched with the partitions that are owned.
		kgo.BlockRebalanceOnPoll(),
		kgo.OnPartitionsAssigned(func(_ context.Context, _ *kgo.Client, added map[string][]int32) {
			s.assignment.add(added)
		}),
		kgo.OnOffsetsFetched(func(_ context.Context, _ *kgo.Client, response *kmsg.OffsetFetchResponse) error {
			s.assignment.resume(response)
			return nil
		}),
		kgo.OnPartitionsRevoked(s.revoke),
		kgo.OnPartitionsLost(func(context.Context, *kgo.Client, map[string][]int32) { s.assignment.leave() }),
	)
}

func (s *session) committed(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, err error) {
	if err == nil {
		for _, topic := range response.Topics {
			for _, p := range topic.Partitions {
				if p.ErrorCode != 0 {
					err = kerr.ErrorForCode(p.ErrorCode)
				}
			}
		}
	}
	if err != nil && !errors.Is(err, context.Canceled) && !errors.Is(err, kerr.RebalanceInProgress) {
		s.report("commit", err)
	}
}

// revoke lets records in flight become durable and commits them, so that the next owner need not read them again.
func (s *session) revoke(ctx context.Context, client *kgo.Client, revoked map[string][]int32) {
	leaving := s.assignment.stop(revoked)
	deadline := time.Now().Add(s.drainTimeout)
	for s.assignment.inFlight(leaving) && time.Now().Before(deadline) {
		time.Sleep(10 * time.Millisecond)
	}
	s.assignment.remove(leaving)
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := client.CommitMarkedOffsets(ctx); err != nil && !errors.Is(err, kerr.RebalanceInProgress) {
		s.report("commit", err)
	}
}

// settle marks each chunk for the next commit once it is durable. After one failure it marks none, since
// a later offset would cover the records that failed.
func (s *session) settle(ctx context.Context, fail context.CancelCauseFunc) {
	var err error
	for c := range s.unsettled {
		if err == nil && c.wait != nil {
			if err = c.wait(ctx); err != nil {
				fail(fmt.Errorf("storing Kafka records: %w", err))
			}
		}
		s.assignment.finish(c, err == nil, s.client.MarkCommitOffsets)
	}
}
