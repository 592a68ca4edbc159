package redact

import (
	"math/bits"
	"strings"
)

// match is a secret at s[start:end].
type match struct {
	start, end int
	kind       *kind
}

// detector looks for one family of secrets wherever one of its anchors ends.
type detector struct {
	// anchors are up to four characters each: # is a digit, ^ a capital, ~ a small letter, < no letter or digit,
	// ? anything, and a small letter is either case when fold is set.
	// They are merged position by position, so check sees false alarms too.
	anchors []string
	fold    bool
	check   func(sc *scanner, last int)
}

const (
	lanes       = 16
	anchorBytes = 4
	// noHit is the least state in which no anchor is complete.
	noHit = uint64(1<<lanes-1) << (lanes * (anchorBytes - 1))
)

func detectors() [lanes]detector {
	return [lanes]detector{
		{[]string{"@"}, false, (*scanner).atSign},
		{[]string{"%40", "u004"}, false, (*scanner).escapedAtSign},
		{vendorAnchors("_"), false, (*scanner).vendorKey},
		{vendorAnchors("-"), false, (*scanner).vendorKey},
		{vendorAnchors("Aa.9"), false, (*scanner).vendorKey},
		{[]string{"eyJ", "-BEG"}, false, (*scanner).jwtOrPrivateKey},
		{[]string{"arer", "asic"}, true, (*scanner).scheme},
		{[]string{"assw", "ssph"}, true, (*scanner).labelled},
		{[]string{"ecre", "oriz"}, true, (*scanner).labelled},
		{[]string{"oken", "okie"}, true, (*scanner).labelled},
		{[]string{"key"}, true, (*scanner).labelled},
		{[]string{"pwd"}, true, (*scanner).labelled},
		{[]string{"^^##"}, false, (*scanner).iban},
		{[]string{"<~~#", "n~~#"}, false, (*scanner).smallIBAN},     // n ends an escaped line break
		{[]string{"+#", "b#"}, true, (*scanner).internationalPhone}, // b ends an escaped plus sign
		{[]string{"###"}, false, (*scanner).number},
	}
}

// scanner finds the built-in kinds in one pass. It runs all the anchors at once, by shift-or: the state has
// a group of bits for each of the last four bytes and a bit in each group for each detector, which is zero
// while the detector's anchor fits.
type scanner struct {
	masks     [256]uint64
	detectors [lanes]detector

	s       string
	matches []match
	nest    nesting
	// resume is where scanning goes on, when a detector has dealt with the text before it.
	resume int
}

func (sc *scanner) init() {
	sc.detectors = detectors()
	for c := range sc.masks {
		sc.masks[c] = ^uint64(0)
	}
	for lane, d := range sc.detectors {
		for _, anchor := range d.anchors {
			anchor = strings.Repeat("?", anchorBytes-len(anchor)) + anchor
			for position, want := range []byte(anchor) {
				for c := range sc.masks {
					if fits(byte(c), want, d.fold) {
						sc.masks[c] &^= 1 << (position*lanes + lane)
					}
				}
			}
		}
	}
}

func fits(c, want byte, fold bool) bool {
	switch want {
	case '?':
		return true
	case '#':
		return is(c, digit)
	case '^':
		return is(c, upper)
	case '~':
		return is(c, lower)
	case '<':
		return !is(c, alnum)
	default:
		return c == want || fold && is(c, upper) && c|0x20 == want
	}
}

// find returns the matches in order, without overlaps. They are valid until the next call.
func (sc *scanner) find(s string) []match {
	sc.reset(s)
	state := sc.blank()
	for i := 0; ; i++ {
		if i, state = nextHit(&sc.masks, s, i, state); i >= len(s) {
			break
		}
		for hits := ^uint16(state >> (64 - lanes)); hits != 0 && sc.resume <= i; hits &= hits - 1 {
			sc.detectors[bits.TrailingZeros16(hits)].check(sc, i)
		}
		if sc.resume > i {
			i, state = sc.resume-1, sc.blank()
		}
	}
	sc.s = ""
	return sc.matches
}

func (sc *scanner) reset(s string) {
	sc.s, sc.matches, sc.resume = s, sc.matches[:0], 0
	sc.nest.pos, sc.nest.depth, sc.nest.starts[0] = 0, 0, 0
}

// blank is the state after a run of zero bytes, which only the wildcards that pad short anchors fit.
func (sc *scanner) blank() uint64 {
	m := sc.masks[0]
	return m | m<<lanes | m<<(2*lanes) | m<<(3*lanes)
}

// nextHit returns the first position from i at which an anchor ends, or len(s). It is kept apart so that
// its loop has the registers to itself.
//
//go:noinline
func nextHit(masks *[256]uint64, s string, i int, state uint64) (int, uint64) {
	_ = masks[0] // one nil check, and not one for each byte
	for ; i >= 0 && i < len(s)-3; i += 4 {
		a := state<<lanes | masks[s[i]]
		b := a<<lanes | masks[s[i+1]]
		c := b<<lanes | masks[s[i+2]]
		d := c<<lanes | masks[s[i+3]]
		if a&b&c&d < noHit {
			break
		}
		state = d
	}
	for ; uint(i) < uint(len(s)); i++ {
		if state = state<<lanes | masks[s[i]]; state < noHit {
			break
		}
	}
	return i, state
}

// add records a match. One that starts earlier than others takes their place, as an email address does
// that of a phone number in it.
func (sc *scanner) add(k *kind, start, end int) {
	if start >= end || insideMarker(sc.s, start) {
		return
	}
	for n := len(sc.matches); n > 0 && sc.matches[n-1].end > start; n-- {
		last := sc.matches[n-1]
		start, end = min(start, last.start), max(end, last.end)
		sc.matches = sc.matches[:n-1]
	}
	sc.matches = append(sc.matches, match{start, end, k})
	sc.resume = max(sc.resume, end)
}
