package kafka

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// unknownOffset is the position in a partition that the group has never committed.
const unknownOffset = -1

type partitionID struct {
	topic  string
	number int32
}

// partition is one spell of owning a partition. If it is revoked and comes back, that is another.
type partition struct {
	id partitionID
	// stopped ends the feeding of records that were polled before a revoke.
	stopped atomic.Bool

	// fetched is the next offset to be polled, and durable the next that is not yet stored.
	fetched, durable int64
	// epoch is the leader epoch of the last mark.
	epoch    int32
	inFlight int
	progress watermark
}

// assignment is the partitions that this member owns.
type assignment struct {
	mutex      sync.Mutex
	partitions map[partitionID]*partition
	joined     bool
	// contact is when the member last knew all its partitions' ends.
	contact time.Time
}

func (a *assignment) add(added map[string][]int32) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.joined = true
	for topic, numbers := range added {
		for _, number := range numbers {
			id := partitionID{topic, number}
			a.partitions[id] = &partition{id: id, fetched: unknownOffset, durable: unknownOffset, epoch: -1}
		}
	}
}

// resume notes the group's commits, from which reading starts.
func (a *assignment) resume(response *kmsg.OffsetFetchResponse) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for _, topic := range response.Topics {
		for _, commit := range topic.Partitions {
			if p := a.partitions[partitionID{topic.Topic, commit.Partition}]; p != nil && commit.ErrorCode == 0 {
				p.fetched, p.durable, p.epoch = commit.Offset, commit.Offset, commit.LeaderEpoch
			}
		}
	}
}

// stop ends the feeding of some partitions, and returns them.
func (a *assignment) stop(revoked map[string][]int32) []*partition {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	var stopped []*partition
	for id, p := range a.partitions {
		if slices.Contains(revoked[id.topic], id.number) {
			p.stopped.Store(true)
			stopped = append(stopped, p)
		}
	}
	return stopped
}

func (a *assignment) inFlight(partitions []*partition) bool {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return slices.ContainsFunc(partitions, func(p *partition) bool { return p.inFlight > 0 })
}

func (a *assignment) remove(partitions []*partition) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for _, p := range partitions {
		delete(a.partitions, p.id)
	}
}

// leave drops every partition.
func (a *assignment) leave() {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for _, p := range a.partitions {
		p.stopped.Store(true)
	}
	clear(a.partitions)
	a.joined = false
}

// claim cuts a poll into chunks, at most one for a partition, and counts them as in flight. It adds a chunk
// for each partition whose unread records are all gone, since no record will come to show the gap.
func (a *assignment) claim(fetches kgo.Fetches) []*chunk {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	var chunks []*chunk
	fetches.EachPartition(func(fetched kgo.FetchTopicPartition) {
		if p := a.partitions[partitionID{fetched.Topic, fetched.Partition}]; p != nil {
			if c := p.claim(fetched.FetchPartition); c != nil {
				chunks = append(chunks, c)
			}
		}
	})
	if fetches.NumRecords() == 0 {
		for _, p := range a.partitions {
			if p.inFlight == 0 && p.fetched != unknownOffset && p.fetched < p.progress.start && p.progress.isEmpty() {
				chunks = append(chunks, &chunk{partition: p, lost: offsetRange{p.fetched, p.progress.start}})
				p.fetched, p.inFlight = p.progress.start, 1
			}
		}
	}
	return chunks
}

func (p *partition) claim(fetched kgo.FetchPartition) *chunk {
	c := &chunk{partition: p, fetched: fetched}
	if batch, ok := errors.AsType[*kgo.ErrDecompressTooLarge](fetched.Err); ok {
		p.fetched = batch.NextOffset
	} else if records := fetched.Records; len(records) > 0 {
		// A gap above the log's start is compaction or an aborted transaction, and no loss.
		if p.fetched != unknownOffset {
			c.lost = offsetRange{p.fetched, min(records[0].Offset, fetched.LogStartOffset)}
		}
		p.fetched = records[len(records)-1].Offset + 1
		p.progress.end = max(p.progress.end, fetched.LastStableOffset, p.fetched)
	} else {
		return nil
	}
	p.inFlight++
	return c
}

// finish ends a chunk's flight and, if it is durable and its partition still ours, marks it for the next commit.
func (a *assignment) finish(c *chunk, durable bool, mark func(map[string]map[int32]kgo.EpochOffset)) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	p := c.partition
	p.inFlight--
	if !durable || c.next.Offset == 0 || a.partitions[p.id] != p {
		return
	}
	// The client ignores a mark whose epoch is lower than the last.
	p.durable, p.epoch = c.next.Offset, max(p.epoch, c.next.Epoch)
	p.progress.advance(p.durable, c.timestamp)
	mark(map[string]map[int32]kgo.EpochOffset{p.id.topic: {p.id.number: {Epoch: p.epoch, Offset: p.durable}}})
}
