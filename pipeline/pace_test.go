package pipeline

import (
	"testing"
	"time"
)

func TestOnlyABatchThatNobodyAwaitsRestsAfterASlowWrite(t *testing.T) {
	const ms = time.Millisecond
	for _, c := range []struct {
		took, want time.Duration
		awaited    bool
	}{
		{took: 10 * ms, want: 250 * ms},
		{took: 80 * ms, want: 400 * ms},
		{took: time.Minute, want: 500 * ms},
		{took: 80 * ms, want: 250 * ms, awaited: true},
	} {
		p := pace{interval: 250 * ms, began: time.Unix(1000, 0), took: c.took}
		if got := p.due(c.awaited).Sub(p.began); got != c.want {
			t.Errorf("%+v: the batch is due after %s", c, got)
		}
	}
}
