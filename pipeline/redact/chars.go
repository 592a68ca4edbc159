package redact

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// charset is a set of ASCII characters.
type charset uint16

const (
	digit charset = 1 << iota
	lower
	upper
	hexDigit
	underscore
	dash
	dot
	space
	base64Sign
	// delimiter ends a value that is not in quotes.
	delimiter

	letter    = lower | upper
	alnum     = letter | digit
	word      = alnum | underscore
	base64URL = word | dash
)

var charsets = func() (sets [256]charset) {
	for set, members := range map[charset]string{
		digit: "0123456789", lower: "abcdefghijklmnopqrstuvwxyz", upper: "ABCDEFGHIJKLMNOPQRSTUVWXYZ",
		hexDigit: "0123456789abcdefABCDEF", underscore: "_", dash: "-", dot: ".", space: " \t\r\n",
		base64Sign: "+/=", delimiter: "\x00 \t\r\n\"'`\\,;&<>)}]",
	} {
		for _, c := range []byte(members) {
			sets[c] |= set
		}
	}
	return sets
}()

func is(c byte, set charset) bool     { return charsets[c]&set != 0 }
func isRune(r rune, set charset) bool { return uint32(r) < utf8.RuneSelf && is(byte(r), set) }

// byteAt returns 0 outside s.
func byteAt(s string, i int) byte {
	if uint(i) < uint(len(s)) {
		return s[i]
	}
	return 0
}

// skip returns the end of the run of the set's characters that starts at i.
func skip(s string, i int, set charset) int {
	for i < len(s) && is(s[i], set) {
		i++
	}
	return i
}

// skipBack returns the start of the run that ends at i, looking back at most limit bytes. The run leaves
// out the tail of an escape, such as the n of \n.
func skipBack(s string, i int, set charset, limit int) int {
	end := i
	for i > 0 && end-i < limit && is(s[i-1], set) {
		i--
	}
	return min(afterEscape(s, i), end)
}

func count(s string, set charset) (n int) {
	for i := range len(s) {
		if is(s[i], set) {
			n++
		}
	}
	return n
}

// afterEscape returns the end of the escape that i is in the middle of, or else i.
func afterEscape(s string, i int) int {
	for at := i - 1; at >= 0 && i-at < len(`\u0000`); at-- {
		if s[at] == '\\' || s[at] == '%' {
			_, end := runeAt(s, at)
			return max(i, end)
		}
		if !is(s[at], alnum) {
			break
		}
	}
	return i
}

// runeAt decodes the character at i, which may be a JSON, Python or URL escape. Any number of backslashes
// counts as one, which makes the depth of escaping irrelevant. Past the end it returns 0.
func runeAt(s string, i int) (r rune, end int) {
	switch c := byteAt(s, i); {
	case i >= len(s):
		return 0, i
	case c >= utf8.RuneSelf:
		r, size := utf8.DecodeRuneInString(s[i:])
		return r, i + size
	case c == '%':
		if r, ok := parseHex(s, i+1, 2); ok {
			return r, i + 3
		}
		return '%', i + 1
	case c != '\\':
		return rune(c), i + 1
	}
	for byteAt(s, i) == '\\' {
		i++
	}
	c := byteAt(s, i)
	if n := strings.IndexByte(`ntrbf"'/`, c); n >= 0 {
		return rune("\n\t\r\b\f\"'/"[n]), i + 1
	}
	if r, ok := parseHex(s, i+1, 4); ok && c == 'u' {
		return r, i + 5
	}
	if r, ok := parseHex(s, i+1, 2); ok && c == 'x' {
		return r, i + 3
	}
	return '\\', i
}

// runeBefore decodes the character that ends at i, like runeAt. At the start it returns 0.
func runeBefore(s string, i int) (r rune, start int) {
	if i <= 0 {
		return 0, 0
	}
	if s[i-1] >= utf8.RuneSelf {
		r, size := utf8.DecodeLastRuneInString(s[:i])
		return r, i - size
	}
	for _, size := range [...]int{2, 3, 4, 6} {
		if c := byteAt(s, i-size); c == '\\' || c == '%' {
			if r, end := runeAt(s, i-size); end == i {
				if c == '%' {
					return r, i - size
				}
				return r, i - size - backslashesBefore(s, i-size)
			}
		}
	}
	return rune(s[i-1]), i - 1
}

func backslashesBefore(s string, i int) int {
	return i - len(strings.TrimRight(s[:i], `\`))
}

func parseHex(s string, i, digits int) (rune, bool) {
	if i+digits > len(s) || skip(s[:i+digits], i, hexDigit) != i+digits {
		return 0, false
	}
	n, err := strconv.ParseUint(s[i:i+digits], 16, 32)
	return rune(n), err == nil
}

// follows reports whether the character before i is in the set.
func follows(s string, i int, set charset) bool {
	r, _ := runeBefore(s, i)
	return isRune(r, set)
}

// skipRunes is skip through escapes.
func skipRunes(s string, i int, set charset) int {
	for {
		i = skip(s, i, set)
		r, end := runeAt(s, i)
		if !isRune(r, set) {
			return i
		}
		i = end
	}
}

// hasPrefixFold ignores case.
func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}
