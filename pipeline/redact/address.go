package redact

import (
	"strings"
	"unicode"
)

// maxAddressPart bounds each side of an address, and the user and password of a URL.
const maxAddressPart = 256

func (sc *scanner) atSign(last int) { sc.address(last, last+1) }

func (sc *scanner) escapedAtSign(last int) {
	for _, end := range [...]int{last + 1, last + 2} {
		if end <= len(sc.s) && strings.HasSuffix(sc.s[:end], "40") {
			if r, start := runeBefore(sc.s, end); r == '@' {
				sc.address(start, end)
			}
		}
	}
}

// address looks on both sides of the at sign s[at:after].
func (sc *scanner) address(at, after int) {
	if sc.s[at] != '%' && sc.urlPassword(at) {
		return
	}
	s := sc.s
	if start := localPartStart(s, at); start < at && s[start:at] != "git" {
		if end := domainEnd(s, after); end > after {
			sc.add(kindEmail, start, end)
		}
	}
}

// urlPassword reports whether the at sign ends scheme://user:password.
func (sc *scanner) urlPassword(at int) bool {
	s := sc.s
	password, slashes := -1, 0
	for i := at; i > 0 && at-i < maxAddressPart; {
		r, start := runeBefore(s, i)
		switch {
		case endsURL(r, byteAt(s, start)) || r == '@' && s[start] != '%':
			return false
		case r == ':' && slashes == 2 && password > 0:
			return sc.addURLPassword(password, at)
		case r == ':' && !insideMarker(s, start):
			password, slashes = i, 0
		case r == '/':
			slashes++
		case slashes > 0 && password > 0:
			return false // a colon in a path
		default:
			slashes = 0
		}
		i = start
	}
	return false
}

func (sc *scanner) addURLPassword(start, at int) bool {
	s := sc.s
	port := skip(s, start, digit)
	if r, _ := runeAt(s, port); port > start && strings.ContainsRune("/?#", r) {
		return false
	}
	// A password may hold at signs: the host follows the last.
	for i := at; i-at < maxAddressPart; {
		r, end := runeAt(s, i)
		if endsURL(r, byteAt(s, i)) || strings.ContainsRune("/?,;", r) {
			break
		}
		if r == '@' {
			at = i
		}
		i = end
	}
	if !isMarker(s[start:at]) {
		sc.add(kindPassword, start, at)
	}
	_, sc.resume = runeAt(s, at)
	return true
}

// endsURL reports whether a character, whose first byte is given, cannot be in a URL.
func endsURL(r rune, first byte) bool {
	return first != '%' && (r <= ' ' || r == '"' || r == '\'' || r == '\\')
}

func localPartStart(s string, at int) int {
	start := at
	for i := at; i > 0 && at-i < maxAddressPart; {
		r, before := runeBefore(s, i)
		switch {
		case isRune(r, word) || isAccented(r):
			start = before
		case r == '.' || r == '-' || r == '+':
		case r == '\'' && i == start && isNameParticle(s, before):
		default:
			return start
		}
		i = before
	}
	return start
}

// isNameParticle tells the apostrophe at i in o'brien or d'angelo from a quote.
func isNameParticle(s string, i int) bool {
	c := byteAt(s, i-1) | 0x20
	return (c == 'o' || c == 'd') && !follows(s, i-1, letter)
}

// isAccented covers the alphabets that put spaces between words, so that no sentence is taken for a name.
func isAccented(r rune) bool { return r >= 0xC0 && r < 0x530 && unicode.IsLetter(r) }

// domainEnd returns the end of the domain at start, or start when what is there is a version or a file name.
func domainEnd(s string, start int) int {
	if first := skip(s, start, digit); first > start && byteAt(s, first) == '.' && is(byteAt(s, first+1), digit) {
		return start
	}
	end, top := start, start
	label, letters, alphabetic := start, 0, false
	for i := start; i-start < maxAddressPart; {
		r, next := runeAt(s, i)
		switch {
		case isRune(r, letter) || isAccented(r):
			if letters++; alphabetic && letters >= 2 {
				top, end = label, next
			}
		case isRune(r, digit|dash):
			alphabetic = false
		case r == '.' && i > label:
			label, letters, alphabetic = next, 0, true
		default:
			next = start + maxAddressPart
		}
		i = next
	}
	switch s[top:end] {
	case "png", "jpg", "jpeg", "gif", "svg", "webp", "js", "css", "json", "service":
		return start
	}
	return end
}
