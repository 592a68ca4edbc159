package dialect

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
	"unsafe"

	"github.com/zeebo/xxh3"
)

const maxLabelBytes = 256

// clean makes a label: valid UTF-8 with no control characters. One that is too long ends in a hash of the
// whole, so that long ids stay apart.
func clean(text string) string {
	const suffixBytes = len("…") + 8
	if len(text) > maxLabelBytes {
		text = fmt.Sprintf("%s…%08x", head(text, maxLabelBytes-suffixBytes), uint32(xxh3.HashString(text)))
	}
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		switch {
		case unicode.IsControl(r):
			return ' '
		case r == utf8.RuneError:
			return '?'
		default:
			return r
		}
	}, text))
}

// head returns at most the first size bytes of text, and splits no character.
func head(text string, size int) string {
	if len(text) <= size {
		return text
	}
	for size > 0 && !utf8.RuneStart(text[size]) {
		size--
	}
	return text[:size]
}

// appendFolded lowers ASCII letters and drops separators, so that tool-call, tool_call and toolCall are one word.
func appendFolded(dst []byte, word string) []byte {
	for i := range len(word) {
		switch c := word[i]; {
		case c >= 'A' && c <= 'Z':
			dst = append(dst, c+'a'-'A')
		case c != '_' && c != '-' && c != '.' && c != ' ':
			dst = append(dst, c)
		}
	}
	return dst
}

func fold(word string) string { return string(appendFolded(nil, word)) }

// folded is room for one folded word on the stack.
type folded [maxWordBytes]byte

// of returns the word folded, or nothing if it is too long to be one that we know.
func (f *folded) of(word string) []byte {
	if len(word) > len(f) {
		return nil
	}
	return appendFolded(f[:0], word)
}

func lookupFolded[T any](table map[string]T, word string) (value T, ok bool) {
	if word != "" {
		value, ok = table[string(new(folded).of(word))]
	}
	return value, ok
}

func firstWord(text string) string {
	for i := range min(len(text), maxWordBytes+1) {
		if text[i] == ' ' || text[i] == ':' {
			return text[:i]
		}
	}
	return text
}

func parseIndex(segment string) (uint32, bool) {
	n, err := strconv.ParseUint(segment, 10, 16)
	return uint32(n), err == nil
}

func hasAnyPrefix(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// bytesOf and stringOf share memory with their argument, which the JSON readers never write to.

func bytesOf(text string) []byte  { return unsafe.Slice(unsafe.StringData(text), len(text)) }
func stringOf(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }
