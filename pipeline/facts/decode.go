package facts

import (
	"math"
	"math/bits"

	"spanledger/schema"
)

// decoder reads from one copy of a blob, of which the decoded strings are parts. After a fault every read
// gives zero, so that only loops need to check for one.
type decoder struct {
	in      string
	at      int
	corrupt bool
	clock   int64
	strings []string
	ids     []schema.SpanID
	origins []*Origin

	originArena  Arena[Origin]
	labelArena   Arena[schema.Label]
	requestArena Arena[ToolRequest]
	checkArena   Arena[Check]
}

func (d *decoder) begin(in string) {
	d.in, d.at, d.corrupt, d.clock = in, 0, false, 0
	d.strings, d.ids, d.origins = d.strings[:0], d.ids[:0], d.origins[:0]
}

func (d *decoder) fail() { d.corrupt, d.at = true, len(d.in) }

func (d *decoder) uint() (n uint64) {
	for shift := 0; d.at < len(d.in) && shift < 64; shift += 7 {
		b := d.in[d.at]
		d.at++
		n |= uint64(b&0x7f) << shift
		if b < 0x80 {
			return n
		}
	}
	d.fail()
	return 0
}

func (d *decoder) int() int64 {
	n := d.uint()
	return int64(n>>1) ^ -int64(n&1)
}

// below reads a number that must be less than limit.
func (d *decoder) below(limit int) int {
	n := d.uint()
	if n >= uint64(limit) {
		d.fail()
		return 0
	}
	return int(n)
}

// length reads a count of things that take a byte or more each.
func (d *decoder) length() int { return d.below(len(d.in) - d.at) }

func (d *decoder) take(size int) string {
	if size > len(d.in)-d.at {
		d.fail()
		return ""
	}
	d.at += size
	return d.in[d.at-size : d.at]
}

func (d *decoder) fixed(size int) (n uint64) {
	raw := d.take(size)
	for i := range len(raw) {
		n |= uint64(raw[i]) << (8 * i)
	}
	return n
}

func appendList[T any](d *decoder, items []T, read func(*decoder, *T)) []T {
	var zero T
	for n := d.length(); n > 0 && !d.corrupt; n-- {
		items = append(items, zero)
		read(d, &items[len(items)-1])
	}
	return items
}

func readList[T any](d *decoder, arena *Arena[T], read func(*decoder, *T)) []T {
	items := arena.Make(d.length())
	for i := range items {
		read(d, &items[i])
	}
	return items
}

func (d *decoder) string() string {
	switch ref := d.below(refFirst + len(d.strings)); ref {
	case refNone:
		return ""
	case refNew:
		s := d.take(d.length())
		d.strings = append(d.strings, s)
		return s
	default:
		return d.strings[ref-refFirst]
	}
}

func (d *decoder) spanID() (id schema.SpanID) {
	switch ref := d.below(refFirst + len(d.ids)); ref {
	case refNone:
	case refNew:
		copy(id[:], d.take(len(id)))
		d.ids = append(d.ids, id)
	default:
		id = d.ids[ref-refFirst]
	}
	return id
}

func (d *decoder) origin() *Origin {
	switch ref := d.below(refFirst + len(d.origins)); ref {
	case refNone:
		return nil
	case refNew:
		o := &d.originArena.Make(1)[0]
		for _, text := range o.texts() {
			*text = d.string()
		}
		o.Attrs = readList(d, &d.labelArena, (*decoder).label)
		d.origins = append(d.origins, o)
		return o
	default:
		return d.origins[ref-refFirst]
	}
}

func (d *decoder) time() int64 {
	d.clock += d.int()
	return d.clock
}

func (d *decoder) nanos(unit uint64) int64 {
	n := d.int()
	for range unit & unitMask {
		n *= unitStep
	}
	return n
}

func (d *decoder) span(s *Span) {
	head := d.fixed(1)
	if s.Kind = schema.Kind(head & kindMask); int(s.Kind) >= len(schema.KindNames) {
		d.fail()
	}
	d.clock += d.nanos(head >> startShift)
	s.Start, s.End = d.clock, d.clock+d.nanos(head>>durationShift)
	s.Copy = uint16(d.fixed(2))
	s.ID = d.spanID()
	s.Parent = d.spanID()
	s.Origin = d.origin()
	d.details(&s.Details)
}

func (d *decoder) event(ev *Event) {
	ev.Time = d.time()
	ev.Copy = uint16(d.fixed(2))
	ev.SpanID = d.spanID()
	d.details(&ev.Details)
}

func (d *decoder) details(out *Details) {
	parts := d.uint()
	if parts&hasTexts != 0 {
		texts := out.texts()
		for mask := uint(d.below(1 << len(texts))); mask != 0; mask &= mask - 1 {
			*texts[bits.TrailingZeros(mask)] = d.string()
		}
	}
	if parts&hasCounts != 0 {
		counts := out.counts()
		for mask := uint(d.below(1 << len(counts))); mask != 0; mask &= mask - 1 {
			*counts[bits.TrailingZeros(mask)] = int64(d.uint())
		}
	}
	d.optionalParts(out, parts)
}

func (d *decoder) optionalParts(out *Details, parts uint64) {
	if parts&hasFlags != 0 {
		out.Flags = Flags(d.uint())
	}
	if parts&hasResponseID != 0 {
		out.ResponseID = ID(d.fixed(idBytes))
	}
	if parts&hasCallID != 0 {
		out.CallID = ID(d.fixed(idBytes))
	}
	if parts&hasArguments != 0 {
		out.Arguments.Hash = uint32(d.fixed(4))
	}
	if parts&hasToolRequests != 0 {
		out.ToolRequests = readList(d, &d.requestArena, (*decoder).toolRequest)
	}
	if parts&hasAttrs != 0 {
		out.Attrs = readList(d, &d.labelArena, (*decoder).label)
	}
	if parts&hasChecks != 0 {
		out.Checks = readList(d, &d.checkArena, (*decoder).check)
	}
	if parts&hasScores != 0 {
		out.Scores = appendList(d, nil, (*decoder).score)
	}
}

func (d *decoder) label(l *schema.Label) {
	l.Key = d.string()
	l.Value = d.string()
}

func (d *decoder) toolRequest(r *ToolRequest) {
	r.CallID = ID(d.fixed(idBytes))
	r.Arguments.Hash = uint32(d.fixed(4))
	r.Tool = d.string()
	r.Arguments.Shape = d.string()
	r.Fault = d.string()
}

func (d *decoder) check(c *Check) {
	c.Verdict = Verdict(d.below(int(Tripwire) + 1))
	c.Name = d.string()
	c.Phase = d.string()
}

func (d *decoder) score(s *schema.Score) {
	parts := d.uint()
	s.Time = d.time()
	s.SpanID = d.spanID()
	for _, text := range scoreTexts(s) {
		*text = d.string()
	}
	if parts&scoreHasValue != 0 {
		s.Value = new(math.Float64frombits(d.fixed(8)))
	}
	if parts&scoreHasPassed != 0 {
		s.Passed = new(parts&scorePassed != 0)
	}
}
