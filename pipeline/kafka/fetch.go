package kafka

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"spanledger/pipeline/otlp"
)

// One poll is being fed while the next is fetched, so memory is about twice the sum of the fetches and the
// decompression budget: 64 MiB. A single batch that is larger still arrives whole.
const (
	fetchBytes        = 8 << 20
	concurrentFetches = 2
	decompressBudget  = 16 << 20
	// maxBatchBytes is the largest request, with room for its record's framing.
	maxBatchBytes = otlp.MaxRequestBytes + 1<<20
)

// FetchOptions bound the memory that fetching takes, but for decompression.
func FetchOptions() []kgo.Opt {
	return []kgo.Opt{
		kgo.FetchMaxBytes(fetchBytes),
		// Partitions that advance together keep a trace's spans in one batch.
		kgo.FetchMaxPartitionBytes(fetchBytes / 8),
		kgo.MaxConcurrentFetches(concurrentFetches),
		kgo.MaxDecompressBatchBytes(maxBatchBytes),
		// A quiet topic costs ten fetches a second, and not one for each record.
		kgo.FetchMinBytes(256 << 10),
		kgo.FetchMaxWait(100 * time.Millisecond),
		// Without sessions the client rotates the partitions, so that none is always past the budget.
		kgo.DisableFetchSessions(),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		// A transaction's marker takes an offset, which would otherwise count as lag for ever.
		kgo.KeepControlRecords(),
	}
}

var errOverBudget = errors.New("the batch waits for the next fetch")

// budgetedDecompressor stops decompressing once a poll's worth is waiting. The client decompresses a whole
// response at once, which at a ratio of 100 would be 400 MB; a batch that is refused is simply fetched again.
type budgetedDecompressor struct {
	inner kgo.Decompressor
	spent atomic.Int64
}

func (d *budgetedDecompressor) Decompress(src []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if d.spent.Load() >= decompressBudget {
		return nil, errOverBudget
	}
	out, err := d.inner.Decompress(src, codec)
	d.spent.Add(int64(len(out)))
	if err != nil {
		// Only for this error does the client name the batch's offsets, so that it can be rejected and skipped.
		return nil, errors.Join(err, kgo.ErrMaxDecompress)
	}
	return out, nil
}

// renew is called when a poll has taken everything that was waiting.
func (d *budgetedDecompressor) renew() { d.spent.Store(0) }
