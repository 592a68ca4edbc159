package facts

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"spanledger/schema"
)

const (
	tableSlots = 1024
	// hashedBytes bounds the work on long strings, such as tool catalogs, that every span repeats.
	hashedBytes = 96
	// recentOrigins bounds the search for an origin that has been written.
	recentOrigins = 16
)

// table numbers the values of one blob. A collision only makes a value be written again, and a slot left by
// an earlier blob can never match, so there is nothing to clear.
type table[T comparable] struct {
	values []T
	slots  [tableSlots]uint32
}

// ref returns the reference for a value, and remembers it if it is new.
func (t *table[T]) ref(value T, hash uint64) uint64 {
	slot := &t.slots[hash%tableSlots]
	if int(*slot) < len(t.values) && t.values[*slot] == value {
		return refFirst + uint64(*slot)
	}
	*slot = uint32(len(t.values))
	t.values = append(t.values, value)
	return refNew
}

type encoder struct {
	// comparing writes explanations as their digests, and explained notes that one was written in full.
	comparing, explained bool

	out     []byte
	strings table[string]
	ids     table[schema.SpanID]
	origins []*Origin
	clock   int64
}

func (e *encoder) begin(dst []byte) {
	e.out, e.clock = dst, 0
	e.strings.values, e.ids.values, e.origins = e.strings.values[:0], e.ids.values[:0], e.origins[:0]
}

func writeList[T any](e *encoder, items []T, write func(*encoder, *T)) {
	e.uint(uint64(len(items)))
	for i := range items {
		write(e, &items[i])
	}
}

func (e *encoder) uint(n uint64) { e.out = binary.AppendUvarint(e.out, n) }
func (e *encoder) int(n int64)   { e.out = binary.AppendVarint(e.out, n) }

func (e *encoder) fixed(n uint64, size int) {
	e.out = binary.LittleEndian.AppendUint64(e.out, n)[:len(e.out)+size]
}

func (e *encoder) string(s string) {
	if s == "" {
		e.uint(refNone)
		return
	}
	ref := e.strings.ref(s, xxh3.HashString(s[:min(len(s), hashedBytes)])+uint64(len(s)))
	e.uint(ref)
	if ref == refNew {
		e.uint(uint64(len(s)))
		e.out = append(e.out, s...)
	}
}

func (e *encoder) spanID(id schema.SpanID) {
	if id.IsZero() {
		e.uint(refNone)
		return
	}
	const spread = 0x9e3779b97f4a7c15
	ref := e.ids.ref(id, binary.BigEndian.Uint64(id[:])*spread>>48)
	e.uint(ref)
	if ref == refNew {
		e.out = append(e.out, id[:]...)
	}
}

func (e *encoder) time(t int64) {
	e.int(t - e.clock)
	e.clock = t
}

// coarsen expresses nanoseconds in microseconds, milliseconds or seconds where that is exact.
func coarsen(nanos int64) (n int64, unit byte) {
	for ; unit < unitMask && nanos%unitStep == 0; unit++ {
		nanos /= unitStep
	}
	return nanos, unit
}

func (e *encoder) span(s *Span) {
	start, startUnit := coarsen(s.Start - e.clock)
	duration, durationUnit := coarsen(s.End - s.Start)
	e.clock = s.Start
	e.out = append(e.out, byte(s.Kind)|startUnit<<startShift|durationUnit<<durationShift)
	e.int(start)
	e.int(duration)
	e.fixed(uint64(s.Copy), 2)
	e.spanID(s.ID)
	e.spanID(s.Parent)
	e.origin(s.Origin)
	e.details(&s.Details)
}

func (e *encoder) event(ev *Event) {
	e.time(ev.Time)
	e.fixed(uint64(ev.Copy), 2)
	e.spanID(ev.SpanID)
	e.details(&ev.Details)
}

func (e *encoder) origin(o *Origin) {
	if o == nil {
		e.uint(refNone)
		return
	}
	for i := len(e.origins) - 1; i >= max(0, len(e.origins)-recentOrigins); i-- {
		if o.equal(e.origins[i]) {
			e.uint(refFirst + uint64(i))
			return
		}
	}
	e.origins = append(e.origins, o)
	e.uint(refNew)
	for _, text := range o.texts() {
		e.string(*text)
	}
	writeList(e, o.Attrs, (*encoder).label)
}

func (o *Origin) equal(other *Origin) bool {
	if o == other {
		return true
	}
	theirs := other.texts()
	for i, text := range o.texts() {
		if *text != *theirs[i] {
			return false
		}
	}
	return slices.Equal(o.Attrs, other.Attrs)
}

func bitIf(set bool, bit uint64) uint64 {
	if set {
		return bit
	}
	return 0
}

func (e *encoder) details(d *Details) {
	texts, counts := d.texts(), d.counts()
	var textMask, countMask uint64
	for i, text := range &texts {
		textMask |= bitIf(*text != "", 1<<i)
	}
	for i, count := range &counts {
		countMask |= bitIf(*count != 0, 1<<i)
	}
	parts := bitIf(textMask != 0, hasTexts) | bitIf(d.Flags != 0, hasFlags) | bitIf(countMask != 0, hasCounts) |
		bitIf(d.ResponseID != 0, hasResponseID) | bitIf(d.CallID != 0, hasCallID) |
		bitIf(d.Arguments.Hash != 0, hasArguments) | bitIf(len(d.ToolRequests) > 0, hasToolRequests) |
		bitIf(len(d.Attrs) > 0, hasAttrs) | bitIf(len(d.Checks) > 0, hasChecks) | bitIf(len(d.Scores) > 0, hasScores)
	e.uint(parts)
	if textMask != 0 {
		e.uint(textMask)
		for _, text := range &texts {
			if *text != "" {
				e.string(*text)
			}
		}
	}
	if countMask != 0 {
		e.uint(countMask)
		for _, count := range &counts {
			if *count != 0 {
				e.uint(uint64(*count))
			}
		}
	}
	e.optionalParts(d, parts)
}

func (e *encoder) optionalParts(d *Details, parts uint64) {
	if parts&hasFlags != 0 {
		e.uint(uint64(d.Flags))
	}
	if parts&hasResponseID != 0 {
		e.fixed(uint64(d.ResponseID), idBytes)
	}
	if parts&hasCallID != 0 {
		e.fixed(uint64(d.CallID), idBytes)
	}
	if parts&hasArguments != 0 {
		e.fixed(uint64(d.Arguments.Hash), 4)
	}
	if parts&hasToolRequests != 0 {
		writeList(e, d.ToolRequests, (*encoder).toolRequest)
	}
	if parts&hasAttrs != 0 {
		writeList(e, d.Attrs, (*encoder).label)
	}
	if parts&hasChecks != 0 {
		writeList(e, d.Checks, (*encoder).check)
	}
	if parts&hasScores != 0 {
		writeList(e, d.Scores, (*encoder).score)
	}
}

func (e *encoder) label(l *schema.Label) {
	e.string(l.Key)
	e.string(l.Value)
}

// toolRequest puts the two hashes in the order that the tool's own span has them, so that they compress.
func (e *encoder) toolRequest(r *ToolRequest) {
	e.fixed(uint64(r.CallID), idBytes)
	e.fixed(uint64(r.Arguments.Hash), 4)
	e.string(r.Tool)
	e.string(r.Arguments.Shape)
	e.string(r.Fault)
}

func (e *encoder) check(c *Check) {
	e.uint(uint64(c.Verdict))
	e.string(c.Name)
	e.string(c.Phase)
}

func (e *encoder) score(s *schema.Score) {
	if HasExplanation(s) && e.comparing {
		s = new(*s)
		expire(s)
	}
	e.explained = e.explained || HasExplanation(s)
	e.uint(bitIf(s.Value != nil, scoreHasValue) | bitIf(s.Passed != nil, scoreHasPassed) |
		bitIf(s.Passed != nil && *s.Passed, scorePassed))
	e.time(s.Time)
	e.spanID(s.SpanID)
	for _, text := range scoreTexts(s) {
		e.string(*text)
	}
	if s.Value != nil {
		e.fixed(math.Float64bits(*s.Value), 8)
	}
}

func scoreTexts(s *schema.Score) [4]*string {
	return [...]*string{&s.Name, &s.Source, &s.Label, &s.Explanation}
}
