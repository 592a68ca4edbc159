package pipeline

import (
	"maps"
	"sync"

	"spanledger/schema"
)

// tally keeps the counts that reconcile for each project, since REST shows a key only its own.
type tally struct {
	mutex    sync.Mutex
	projects map[string]schema.SpanCounts
}

func (t *tally) add(project string, more schema.SpanCounts) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.projects == nil {
		t.projects = map[string]schema.SpanCounts{}
	}
	more.Add(t.projects[project])
	t.projects[project] = more
}

// addWritten counts a durable batch. Parked spans were held unless their trace had others to join.
func (t *tally) addWritten(b *batch) {
	for project, traces := range byProject(b.traces) {
		var counts schema.SpanCounts
		for _, written := range traces {
			if written.spans != 0 {
				counts.Stored += b.spanFacts.count(written.spans)
			} else {
				counts.Held += b.parked.count(written.parked)
			}
		}
		t.add(project, counts)
	}
}

func (c *chains[T]) count(head link) (n int64) {
	for ; head != 0; head = c.older[head-1] {
		n++
	}
	return n
}

// Counts says what has become of each project's spans since the pipeline was made.
func (p *Pipeline) Counts() map[string]schema.SpanCounts {
	t := &p.metrics.tally
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return maps.Clone(t.projects)
}
