package redact

import (
	"encoding/hex"
	"hash"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// A long tag keeps users and keys apart. A short one is for values few enough to enumerate: it shows
	// that two differ, and cannot confirm a guess.
	longTag, shortTag = 16, 4
	maxKindName       = 32
)

// kind is a kind of secret.
type kind struct {
	name   string
	digits int
	// keep maps each character to what is hashed, or to -1, so that spellings of one value share a tag.
	keep func(rune) rune
}

var (
	kindKey        = &kind{"key", longTag, nil}
	kindToken      = &kind{"token", longTag, nil}
	kindJWT        = &kind{"jwt", longTag, nil}
	kindPrivateKey = &kind{"private_key", longTag, keepAlnum}
	kindEmail      = &kind{"email", longTag, unicode.ToLower}
	kindPhone      = &kind{"phone", longTag, keepAlnum}
	kindPassword   = &kind{"password", shortTag, nil}
	kindCard       = &kind{"card", shortTag, keepAlnum}
	kindSSN        = &kind{"ssn", shortTag, keepAlnum}
	kindIBAN       = &kind{"iban", shortTag, func(r rune) rune { return unicode.ToUpper(keepAlnum(r)) }}
)

func keepAlnum(r rune) rune {
	if isRune(r, alnum) {
		return r
	}
	return -1
}

// tagger writes markers, [kind:tag].
type tagger struct {
	mac          hash.Hash
	scratch, out []byte
}

func (t *tagger) marker(k *kind, secret string) string { return string(t.build(k, secret)) }

// build returns a marker that is valid until the next call.
func (t *tagger) build(k *kind, secret string) []byte {
	t.scratch = t.scratch[:0]
	for i := 0; i < len(secret); {
		var r rune
		if r, i = runeAt(secret, i); k.keep != nil {
			r = k.keep(r)
		}
		if r >= 0 {
			t.scratch = utf8.AppendRune(t.scratch, r)
		}
	}
	if k == kindPhone && len(t.scratch) == 11 && t.scratch[0] == '1' {
		t.scratch = append(t.scratch[:0], t.scratch[1:]...) // North American numbers come with and without it
	}
	t.mac.Reset()
	t.mac.Write(t.scratch)
	t.scratch = t.mac.Sum(t.scratch[:0])
	t.out = append(append(append(t.out[:0], '['), k.name...), ':')
	t.out = append(hex.AppendEncode(t.out, t.scratch[:k.digits/2]), ']')
	return t.out
}

// markerLen returns the length of the marker that s starts with, or 0.
func markerLen(s string) int {
	if s == "" || s[0] != '[' {
		return 0
	}
	colon := skip(s[:min(len(s), maxKindName+1)], 1, lower|digit|underscore)
	if byteAt(s, colon) != ':' || !isKindName(s[1:colon]) {
		return 0
	}
	end := skip(s[:min(len(s), colon+1+longTag)], colon+1, hexDigit)
	if digits := end - colon - 1; byteAt(s, end) != ']' || digits != longTag && digits != shortTag {
		return 0
	}
	return end + 1
}

func isMarker(s string) bool { return s != "" && markerLen(s) == len(s) }

// insideMarker reports whether position i lies within a marker, past its opening bracket.
func insideMarker(s string, i int) bool {
	from := max(0, i-maxKindName-longTag-2)
	open := strings.LastIndexByte(s[from:i], '[')
	return open >= 0 && from+open+markerLen(s[from+open:]) > i
}

func isKindName(name string) bool {
	return len(name) <= maxKindName && is(byteAt(name, 0), lower) && skip(name, 0, lower|digit|underscore) == len(name)
}
