package otlp

import (
	"bytes"

	"spanledger/schema"
)

// Request builds export requests from spans, or from log records, grouped by origin. What is added is
// copied at once. It is not safe for concurrent use.
type Request struct {
	// Limit is the largest request in bytes; zero means MaxRequestBytes. An item that is larger than the
	// limit by itself gets a request of its own.
	Limit int

	groups []group
	// places finds a group by its encoded origin, and last is the one that was used last.
	places map[string]int
	last   int
	size   int
	full   [][]byte

	origin, item []byte
}

// group is the items of one origin, as fields of ScopeSpans or ScopeLogs.
type group struct {
	origin, items []byte
}

// AddSpan adds a span.
func (r *Request) AddSpan(s *schema.Span) {
	r.item = AppendSpan(r.item[:0], s)
	r.add(s.Origin)
}

// AddLog adds a log record. Spans and log records must not be mixed between two calls of Take.
func (r *Request) AddLog(record *schema.LogRecord) {
	r.item = AppendLog(r.item[:0], record)
	r.add(record.Origin)
}

// Take returns the requests that hold everything added since the last call. They belong to the caller.
func (r *Request) Take() [][]byte {
	r.seal()
	requests := r.full
	r.full = nil
	return requests
}

func (r *Request) add(origin *schema.Origin) {
	r.origin = AppendOrigin(r.origin[:0], origin)
	limit := r.Limit
	if limit == 0 {
		limit = MaxRequestBytes
	}
	place := r.find()
	if r.size+r.growth(place) > limit {
		r.seal()
		place = -1
	}
	r.size += r.growth(place)
	if place < 0 {
		place = r.addGroup()
	}
	r.last = place
	r.groups[place].items = appendSized(r.groups[place].items, groupMember, r.item)
}

// find returns the place of the current origin's group, or -1.
func (r *Request) find() int {
	if r.last < len(r.groups) && bytes.Equal(r.groups[r.last].origin, r.origin) {
		return r.last
	}
	if place, ok := r.places[string(r.origin)]; ok {
		return place
	}
	return -1
}

// growth is how many bytes the current item adds to the request.
func (r *Request) growth(place int) int {
	item := sizeOfSized(len(r.item))
	if place < 0 {
		return groupSize(r.origin, item)
	}
	held := len(r.groups[place].items)
	return groupSize(r.origin, held+item) - groupSize(r.origin, held)
}

func (r *Request) addGroup() int {
	place := len(r.groups)
	if place < cap(r.groups) {
		r.groups = r.groups[:place+1] // Its buffers are used again.
	} else {
		r.groups = append(r.groups, group{})
	}
	g := &r.groups[place]
	g.origin, g.items = append(g.origin[:0], r.origin...), g.items[:0]
	if r.places == nil {
		r.places = map[string]int{}
	}
	r.places[stringOf(g.origin)] = place
	return place
}

func (r *Request) seal() {
	if len(r.groups) == 0 {
		return
	}
	out := make([]byte, 0, r.size)
	for _, g := range r.groups {
		resource, scope := splitOrigin(g.origin)
		scoped := len(scope) + len(g.items)
		out = appendHeader(out, requestGroup, len(resource)+sizeOfSized(scoped))
		out = appendHeader(append(out, resource...), groupMember, scoped)
		out = append(append(out, groupOrigin), scope[1:]...)
		out = append(out, g.items...)
	}
	r.full = append(r.full, out)
	r.groups, r.size = r.groups[:0], 0
	clear(r.places)
}

func groupSize(origin []byte, items int) int {
	resource, scope := splitOrigin(origin)
	return sizeOfSized(len(resource) + sizeOfSized(len(scope)+items))
}

// splitOrigin returns the two fields that AppendOrigin wrote, each with its tag and size.
func splitOrigin(origin []byte) (resource, scope []byte) {
	f := fields{message: stringOf(origin)}
	f.next()
	return origin[:f.end], origin[f.end:]
}
