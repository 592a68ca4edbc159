package facts

import (
	"bytes"
	"cmp"

	"spanledger/schema"
)

// CompareSpans orders copies of one span so that the last wins. It returns 0 only for equal facts.
func (c *Codec) CompareSpans(a, b *Span) int {
	if order := cmp.Or(cmp.Compare(a.End, b.End), cmp.Compare(a.Copy, b.Copy)); order != 0 {
		return order
	}
	return compareStored(c, a, b, (*encoder).span)
}

// CompareEvents orders events by time. It returns 0 only for equal facts.
func (c *Codec) CompareEvents(a, b *Event) int {
	order := cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.Copy, b.Copy), bytes.Compare(a.SpanID[:], b.SpanID[:]))
	if order != 0 {
		return order
	}
	return compareStored(c, a, b, (*encoder).event)
}

// CompareScores orders copies of one score so that the last wins. It returns 0 only for equal scores.
func (c *Codec) CompareScores(a, b *schema.Score) int {
	if order := cmp.Compare(a.Time, b.Time); order != 0 {
		return order
	}
	return compareStored(c, a, b, (*encoder).score)
}

// compareStored compares stored forms, so that no field can be left out of the comparison.
func compareStored[T any](c *Codec, a, b *T, write func(*encoder, *T)) int {
	e := &c.encoder
	e.begin(c.scratch[:0])
	e.comparing = true
	write(e, a)
	split := len(e.out)
	e.begin(e.out)
	write(e, b)
	c.scratch = e.out
	return bytes.Compare(e.out[:split], e.out[split:])
}
