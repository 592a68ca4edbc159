package redact

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

// pattern is a compiled Pattern.
type pattern struct {
	kind  *kind
	regex *regexp.Regexp
}

// hidden stands for each byte of a quote, an escape or a marker in the text that patterns see. It is white space,
// so that \b works after an escaped line break, and \S+ and .* stop where a JSON string does.
const hidden = '\n'

// findPatterns applies the user's patterns, each to what the ones before it have left.
func (r *Redactor) findPatterns(s string) []match {
	r.mask(s)
	var all []match
	for _, p := range r.patterns {
		r.scan.reset(s)
		for _, found := range p.regex.FindAllSubmatchIndex(r.masked, -1) {
			if len(found) > 2 && found[2] >= 0 {
				found = found[2:]
			}
			r.addVisible(p.kind, found[0], found[1])
		}
		for _, m := range r.scan.matches {
			r.hide(m.start, m.end)
		}
		all = append(all, r.scan.matches...)
	}
	slices.SortFunc(all, func(a, b match) int { return a.start - b.start })
	return all
}

func (r *Redactor) mask(s string) {
	r.masked = append(r.masked[:0], s...)
	for i := 0; i < len(s); i++ {
		switch s[i] {
		case '\\':
			_, end := runeAt(s, i)
			r.hide(i, end)
			i = end - 1
		case '"':
			r.masked[i] = hidden
		case '[':
			r.hide(i, i+markerLen(s[i:]))
		}
	}
}

func (r *Redactor) hide(start, end int) {
	for i := start; i < end; i++ {
		r.masked[i] = hidden
	}
}

// addVisible replaces a match around its quotes, escapes and markers, and leaves JSON's punctuation.
func (r *Redactor) addVisible(k *kind, start, end int) {
	for start < end {
		stop := start
		for stop < end && r.masked[stop] != hidden {
			stop++
		}
		switch {
		case stop == start:
			stop++
		case r.scan.nest.inJSON(r.scan.s, start) && r.isSyntax(start):
			r.addNumbers(k, start, stop)
		default:
			r.scan.add(k, start, stop)
		}
		start = stop
	}
}

// isSyntax tells the text between JSON's strings from a line that starts with [INFO].
func (r *Redactor) isSyntax(i int) bool {
	const enough = 64
	isQuote := func(i int) bool { return r.scan.s[i] == '"' || strings.HasSuffix(r.scan.s[:i+1], `\u0022`) }
	from, to := i, i
	for from > 0 && i-from < enough && !isQuote(from-1) {
		from--
	}
	for to < len(r.masked) && to-i < enough && !isQuote(to) {
		to++
	}
	return len(bytes.Trim(r.masked[from:to], "{}[],: \t\r\n0123456789+-.Etruefalsn")) == 0
}

// addNumbers replaces each bare number that s[start:end] touches.
func (r *Redactor) addNumbers(k *kind, start, end int) {
	s := r.scan.s
	inNumber := func(i int) bool { return strings.IndexByte("0123456789+-.eE", r.masked[i]) >= 0 }
	start = max(start, r.scan.resume)
	for start > r.scan.resume && start < end && inNumber(start) && inNumber(start-1) {
		start--
	}
	for start < end {
		stop := skipNumber(s, start)
		if stop > start {
			r.scan.add(k, start, stop)
		}
		start = max(stop, start+1)
	}
}
