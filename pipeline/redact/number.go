package redact

import (
	"cmp"
	"strings"
)

const maxGroups = 7

// groups is digits in groups, as in 4111 1111 or (415) 555-0123.
type groups struct {
	n int
	// For each group: its size, where it ends, and the separator before it.
	sizes, ends [maxGroups]int
	separators  [maxGroups]byte
}

// read takes the groups from position i, less a last one that runs into a word.
func (g *groups) read(s string, i int) {
	var separator byte
	for g.n < maxGroups {
		end := skip(s[:min(len(s), i+maxCardDigits+1)], i, digit)
		if end == i || is(byteAt(s, end), word) && !isExtension(s, end) {
			return
		}
		g.sizes[g.n], g.ends[g.n], g.separators[g.n] = end-i, end, separator
		g.n++
		if separator, i = readSeparator(s, end); separator == 0 {
			return
		}
	}
}

// isExtension recognises the x12 of 555-0123x12.
func isExtension(s string, i int) bool { return s[i] == 'x' && is(byteAt(s, i+1), digit) }

// readSeparator returns a space, a dash, a dot, ')' for anything with a bracket, or 0.
func readSeparator(s string, i int) (separator byte, end int) {
	for range len(") -") {
		r, next := runeAt(s, i)
		switch {
		case r == '(' || r == ')':
			separator = ')'
		case separator != 0 && separator != ')':
			return separator, i
		case r == ' ' || r == '\u00a0' || r == '\u202f':
			separator = cmp.Or(separator, ' ')
		case r == '.':
			separator = cmp.Or(separator, '.')
		case r == '-' || r >= '\u2010' && r <= '\u2013':
			separator = cmp.Or(separator, '-')
		default:
			return separator, i
		}
		i = next
	}
	return separator, i
}

// shaped reports whether the first groups have these sizes, and nothing is glued to them.
func (g *groups) shaped(s string, sizes ...int) bool {
	if g.n < len(sizes) {
		return false
	}
	for i, size := range sizes {
		if g.sizes[i] != size {
			return false
		}
	}
	return endsNumber(s, g.ends[len(sizes)-1])
}

// joinedBy reports whether one of the separators, and always the same, joins the first n groups.
func (g *groups) joinedBy(n int, separators string) bool {
	for i := 2; i < n; i++ {
		if g.separators[i] != g.separators[1] {
			return false
		}
	}
	return n == 1 || strings.IndexByte(separators, g.separators[1]) >= 0
}

// endsNumber is false before the rest of a decimal, a version or an id.
func endsNumber(s string, i int) bool {
	c, next := byteAt(s, i), byteAt(s, i+1)
	return (c != '.' || !is(next, digit)) && (c != '-' || !is(next, hexDigit))
}

// startsNumber is false after the start of a word, a decimal or an id.
func startsNumber(s string, i int) bool {
	r, before := runeBefore(s, i)
	return !isRune(r, word) && (r != '.' || !follows(s, before, digit)) && (r != '-' || !follows(s, before, alnum))
}

// number is called once for each run of three digits or more.
func (sc *scanner) number(last int) {
	s := sc.s
	end := skip(s, last, digit)
	sc.resume = end
	// Hex ids and vectors of decimals are most of the digits in telemetry.
	if is(byteAt(s, end), word) || byteAt(s, last-3) == '.' && is(byteAt(s, last-4), digit) {
		return
	}
	start := afterEscape(s, skipBack(s, last+1, digit, maxCardDigits))
	if start >= end {
		return
	}
	r, before := runeBefore(s, start)
	if r == '-' && byteAt(s, before-1) == '1' && startsNumber(s, before-1) {
		sc.americanPhoneAfter(before-1, start)
		return
	}
	// Most numbers end here: short, and with no second group.
	if separator, next := readSeparator(s, end); end-start < minPhoneDigits && (separator == 0 || !is(byteAt(s, next), digit)) {
		return
	}
	if !startsNumber(s, start) || r == '-' && end-start >= minPhoneDigits {
		return
	}
	var g groups
	if g.read(s, start); g.n > 0 {
		_ = sc.card(start, &g) || sc.ssn(start, &g) || sc.nationalPhone(start, &g) || sc.hinted(start, &g)
	}
}

// inSeries reports whether the first n groups are part of a longer row of numbers.
func (sc *scanner) inSeries(start int, g *groups, n int) bool {
	return g.separators[1] == ' ' &&
		(g.n > n && g.separators[n] == ' ' || byteAt(sc.s, start-1) == ' ' && follows(sc.s, start-1, digit))
}

func (sc *scanner) ssn(start int, g *groups) bool {
	if !g.shaped(sc.s, 3, 2, 4) || !g.joinedBy(3, "- ") || sc.inSeries(start, g, 3) || strings.HasPrefix(sc.s[start:], "000") {
		return false
	}
	sc.add(kindSSN, start, g.ends[2])
	return true
}

// hinted takes digits that have no telling shape, when the word before them says what they are.
func (sc *scanner) hinted(start int, g *groups) bool {
	digits, n := 0, 0
	for ; n < g.n && digits+g.sizes[n] <= maxCardDigits && (digits < 10 || g.separators[n] != ' '); n++ {
		digits += g.sizes[n]
	}
	if digits < minPhoneDigits || !endsNumber(sc.s, g.ends[n-1]) || n == 2 && g.separators[1] == '.' || g.shaped(sc.s, 4, 2, 2) {
		return false
	}
	k := hintBefore(sc.s, start).kindOf(sc.s[start:g.ends[n-1]])
	if k != nil {
		sc.add(k, start, g.ends[n-1])
	}
	return k != nil
}
