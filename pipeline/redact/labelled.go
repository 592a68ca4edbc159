package redact

import "strings"

const (
	// maxLabelTail is how far a label can reach past its anchor.
	maxLabelTail = len("ation")
	// maxValueBytes is how much text may be read again after a search that found nothing.
	maxValueBytes = 256
	// minBareKey tells a key without quotes from a word.
	minBareKey = 8
)

// labelled finds the value in password=hunter2, "api_key": "…" and the like.
func (sc *scanner) labelled(last int) {
	s := sc.s
	nameEnd := skip(s[:min(len(s), last+1+maxLabelTail)], last+1, letter)
	i, separator := skipAssignment(s, nameEnd)
	if separator == "" {
		return
	}
	l := labelOf(s[:nameEnd])
	if l == labelNone || insideMarker(s, last) {
		return
	}
	if r, _ := runeAt(s, i+1); byteAt(s, i) == '[' && r == '"' || r == '\'' && strings.IndexByte("[b", byteAt(s, i)) >= 0 {
		i++ // a header's list of values, or Python's bytes
	}
	start, end, quoted := sc.quotedValue(i)
	scheme := l.schemeLen(s[start:])
	switch {
	case quoted:
	case scheme > 0:
		end = skipCredentials(s, start+scheme)
	default:
		end = sc.bareValueEnd(l, start, separator)
	}
	if k := l.kindOf(s[start:max(start, end)]); k != nil && (quoted || scheme == 0 || end-start-scheme >= minBareKey) {
		sc.add(k, start+scheme, end)
	} else if !quoted && end-start > maxValueBytes {
		sc.resume = end
	}
}

// skipAssignment returns where the value after a name starts, and the sign between them, if there is one.
func skipAssignment(s string, i int) (int, string) {
	if c := byteAt(s, i); c == '"' || c == '\'' || c == '\\' {
		r, end := runeAt(s, i)
		if r != '"' && r != '\'' {
			return i, ""
		}
		i = end
	}
	if strings.HasPrefix(s[i:], " is ") {
		return i + len(" is "), " is "
	}
	sign := i
	if byteAt(s, sign) == ' ' {
		sign++
	}
	c := byteAt(s, sign)
	if c != ':' && c != '=' {
		return i, ""
	}
	end := sign + 1
	if next := byteAt(s, end); c == '=' && next == '>' || c == ':' && next == '=' {
		end++
	}
	for byteAt(s, end) == ' ' {
		end++
	}
	return end, s[i:end]
}

// quotedValue returns the text between the quote at i and its partner, or the end of a text that was cut.
func (sc *scanner) quotedValue(i int) (start, end int, ok bool) {
	s := sc.s
	opener, start := runeAt(s, i)
	level, _, _, double := quoteAt(s, i)
	if !double && opener != '\'' || double && sc.nest.closes(s, i, level) {
		return i, i, false
	}
	if !double {
		if strings.IndexByte(",)}]", byteAt(s, start)) >= 0 {
			return i, i, false // the end of 'Password: '
		}
		level = maxDepth
	}
	for end = start; end < len(s) && s[end] != '\n'; {
		if inner, quote, _, isQuote := quoteAt(s, end); isQuote && inner <= level {
			return start, quote, true
		}
		r, next := runeAt(s, end)
		if r == '\'' && !double {
			break
		}
		end = next
	}
	return start, end, true
}

// bareValueEnd returns the end of the unquoted value at start, or start if that is prose or code.
func (sc *scanner) bareValueEnd(l label, start int, separator string) int {
	s, end := sc.s, start
	for end-start <= maxValueBytes {
		r, next := runeAt(s, end)
		if isRune(r, delimiter) && byteAt(s, end) != '%' && (l != labelCookie || r != ';' && r != ' ') {
			break
		}
		if r == '(' || r == '[' || r == '{' {
			return start
		}
		end = next
	}
	if end-start > maxValueBytes {
		return skipCredentials(s, end) // too long for a word
	}
	value := strings.TrimRight(s[start:end], ". ")
	if value == "" || value[0] == '$' && count(value, lower) == 0 || value[0] == '=' {
		return start
	}
	plain := skip(value, 0, letter|underscore|dot|dash) == len(value)
	next, _ := runeAt(s, end)
	switch {
	case l != labelPassword && len(value) < minBareKey, count(value, alnum) == 0:
		return start
	case separator == "=", !plain && len(value) >= 4:
	case separator != ": " || len(value) < 6 || !strings.ContainsRune("\x00\r\n\"", next):
		return start // a plain word counts only as the last on a line of YAML
	}
	return start + len(value)
}
