package redact

import (
	"math/bits"
	"strings"
)

const maxDepth = 12

// nesting follows JSON strings within JSON strings. It moves only forwards, and only when asked, so that
// most text never pays for it.
type nesting struct {
	pos int
	// depth counts the strings open at pos, and starts says where the text of each begins.
	depth  int
	starts [maxDepth + 1]int
}

// quoteAt reports whether a double quote, escaped or not, starts at i. Level 0 is a bare quote, 1 is \"
// and 2 is \\\". Backslashes between i and start are text, and no part of the quote.
func quoteAt(s string, i int) (level, start, end int, ok bool) {
	r, end := runeAt(s, i)
	if r != '"' || s[i] == '%' {
		return 0, i, end, false
	}
	backslashes := strings.LastIndexByte(s[i:end], '\\') + 1
	doublings := 0
	if s[end-1] != '"' {
		// Each escaping of \u0022 doubles its backslashes.
		doublings = bits.TrailingZeros(uint(backslashes))
	}
	level = bits.TrailingZeros(^uint(backslashes >> doublings))
	return level + doublings, i + backslashes - (1<<level-1)<<doublings, end, true
}

func (n *nesting) advance(s string, to int) {
	for n.pos < to {
		if c := s[n.pos]; c != '"' && c != '\\' {
			n.pos++
			continue
		}
		level, _, end, ok := quoteAt(s, n.pos)
		switch {
		case ok && level < n.depth:
			n.depth = level
		case ok && level == n.depth && level < maxDepth:
			n.depth++
			n.starts[n.depth] = end
		}
		n.pos = end
	}
}

// inJSON reports whether the innermost text around position i starts as JSON does, or as a piece of it.
func (n *nesting) inJSON(s string, i int) bool {
	n.advance(s, i)
	return n.startsAsJSON(s, n.depth)
}

func (n *nesting) startsAsJSON(s string, depth int) bool {
	n.starts[depth] = skipRunes(s, n.starts[depth], space)
	r, _ := runeAt(s, n.starts[depth])
	return r == '{' || r == '[' || r == '"' || depth == 0 && (r == ',' || r == '}')
}

// closes reports whether a quote of this level at position i ends a JSON string.
func (n *nesting) closes(s string, i, level int) bool {
	n.advance(s, i)
	return level < n.depth && n.startsAsJSON(s, level)
}

// quote returns a double quote that is escaped for the current depth.
func (n *nesting) quote() string { return strings.Repeat(`\`, 1<<n.depth-1) + `"` }

// isBareNumber reports whether s[start:end] is a number that stands where JSON has a value.
func isBareNumber(s string, start, end int) bool {
	if skipNumber(s, start) != end {
		return false
	}
	before, i := runeBefore(s, start)
	for isRune(before, space) {
		before, i = runeBefore(s, i)
	}
	after, _ := runeAt(s, skipRunes(s, end, space))
	return strings.ContainsRune(":,[", before) && strings.ContainsRune(",]}", after)
}

// skipNumber returns the end of the JSON number at i, or i.
func skipNumber(s string, i int) int {
	first := i
	if byteAt(s, i) == '-' {
		first++
	}
	if !is(byteAt(s, first), digit) {
		return i
	}
	end := skip(s, first, digit)
	if byteAt(s, end) == '.' && is(byteAt(s, end+1), digit) {
		end = skip(s, end+1, digit)
	}
	if byteAt(s, end)|0x20 == 'e' {
		exponent := end + 1
		if c := byteAt(s, exponent); c == '+' || c == '-' {
			exponent++
		}
		if is(byteAt(s, exponent), digit) {
			end = skip(s, exponent, digit)
		}
	}
	return end
}
