package receiver

import (
	"errors"
	"io"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"

	"spanledger/pipeline/otlp"
)

const (
	firstReadBytes = 32 << 10
	// maxPooledBytes keeps one huge request from pinning its memory.
	maxPooledBytes = 8 << 20
)

var errBusy = errors.New("too many requests are waiting to be stored")

// quota is a share-out that refuses at once: a sender that waits here would hold memory while it does.
type quota struct {
	limit int64
	used  atomic.Int64
}

func (q *quota) take(n int) bool {
	for {
		used := q.used.Load()
		if used+int64(n) > q.limit {
			return false
		}
		if q.used.CompareAndSwap(used, used+int64(n)) {
			return true
		}
	}
}

func (q *quota) give(n int) { q.used.Add(-int64(n)) }

// buffer holds one request, and charges the memory quota for it.
type buffer struct {
	memory  *quota
	charged int

	data       []byte
	unzipper   gzip.Reader
	transcoder otlp.Transcoder
}

func (r *Receiver) borrow() *buffer {
	b, _ := r.buffers.Get().(*buffer)
	b.memory, b.data = &r.memory, b.data[:0]
	return b
}

func (r *Receiver) release(b *buffer) {
	r.memory.give(b.charged)
	b.charged = 0
	if cap(b.data) <= maxPooledBytes {
		r.buffers.Put(b)
	}
}

// charge raises the buffer's share of the quota to total bytes.
func (b *buffer) charge(total int) error {
	if total > b.charged {
		if !b.memory.take(total - b.charged) {
			return errBusy
		}
		b.charged = total
	}
	return nil
}

// reserve makes room for size bytes in all.
func (b *buffer) reserve(size int) error {
	if err := b.charge(size); err != nil {
		return err
	}
	if size > cap(b.data) {
		b.data = append(make([]byte, 0, size), b.data...)
	}
	return nil
}

// fill reads to the end, or until more than limit bytes have come. It first makes room for expected bytes.
func (b *buffer) fill(from io.Reader, expected, limit int) error {
	for room := max(expected+1, firstReadBytes); len(b.data) <= limit; room *= 2 {
		room = min(room, limit+1)
		if err := b.reserve(room); err != nil {
			return err
		}
		for len(b.data) < room {
			n, err := from.Read(b.data[len(b.data):room])
			b.data = b.data[:len(b.data)+n]
			if errors.Is(err, io.EOF) && len(b.data) <= limit {
				return nil
			}
			if err != nil && len(b.data) <= limit {
				return err
			}
		}
	}
	return otlp.ErrTooLarge
}
