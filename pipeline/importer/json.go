package importer

import (
	"bufio"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/go-faster/jx"

	"spanledger/pipeline/otlp"
)

// between is what may stand between requests: white space, the brackets and commas of a list of them, and
// the byte order marks, padding and end marks that joining or cutting files leaves behind.
const between = " \t\r\n[],\xef\xbb\xbf\x00\x1a\x1e"

var (
	// requestStart matches no object inside a request.
	requestStart = regexp.MustCompile(`^\x{feff}?\s*\{\s*"resource[A-Z_]`)

	errNotJSON  = errors.New("not a JSON object")
	errCutShort = errors.New("the JSON is cut short, or has a quote or a brace too many")
)

// jsonSplitter finds where requests end by their braces, so that they may be one to a line, several to a
// line or pretty-printed. A broken one ends where a line starts another.
type jsonSplitter struct {
	in   *bufio.Reader
	line int64
	data []byte
	// closedOn is the line on which the last object ended.
	closedOn int64

	depth             int
	inString, escaped bool
}

func (s *jsonSplitter) next() (entry, error) {
	first, err := s.skipBetween()
	// A stray quote or brace ends a request early, and what is left of it is no second problem.
	if err == nil && first != '{' && s.line == s.closedOn && !jx.Valid(s.data) {
		if err = s.skipBroken(); err == nil {
			first, err = s.skipBetween()
		}
	}
	e := entry{place: Place{Number: s.line, IsLine: true}}
	if err != nil {
		return e, err
	}
	if first != '{' {
		e.err = errNotJSON
		return e, s.skipBroken()
	}
	s.data, s.depth, s.inString, s.escaped = s.data[:0], 0, false, false
	whole, err := s.readObject()
	switch {
	case !whole:
		e.err = errCutShort
	case len(s.data) > otlp.MaxRequestBytes:
		e.err = otlp.ErrTooLarge
	default:
		e.data = s.data
	}
	return e, err
}

// skipBetween returns the next byte that matters, without taking it.
func (s *jsonSplitter) skipBetween() (byte, error) {
	for {
		c, err := s.in.ReadByte()
		if err != nil {
			return 0, err
		}
		if strings.IndexByte(between, c) < 0 {
			return c, s.in.UnreadByte()
		}
		if c == '\n' {
			s.line++
		}
	}
}

// readObject reports whether the braces closed.
func (s *jsonSplitter) readObject() (bool, error) {
	for {
		if _, err := s.in.Peek(1); err != nil {
			return false, unlessEOF(err)
		}
		window, _ := s.in.Peek(s.in.Buffered())
		taken := window[:s.scan(window)]
		if len(s.data) <= otlp.MaxRequestBytes {
			s.data = append(s.data, taken...)
		}
		last := taken[len(taken)-1]
		_, _ = s.in.Discard(len(taken))
		if s.depth == 0 {
			s.closedOn = s.line
			return true, nil
		}
		if last == '\n' {
			if s.line++; s.inString {
				return false, s.skipContinuations()
			}
			if s.atRequest() {
				return false, nil
			}
		}
	}
}

// scan returns how many bytes it took: up to the closing brace or the end of the line, if they come.
func (s *jsonSplitter) scan(window []byte) int {
	for i, c := range window {
		switch {
		case c == '\n':
			return i + 1
		case s.escaped:
			s.escaped = false
		case c == '"':
			s.inString = !s.inString
		case s.inString:
			s.escaped = c == '\\'
		case c == '{':
			s.depth++
		case c == '}':
			if s.depth--; s.depth == 0 {
				return i + 1
			}
		}
	}
	return len(window)
}

func (s *jsonSplitter) atRequest() bool {
	ahead, _ := s.in.Peek(128)
	// The expression is too slow for every line of a pretty-printed file.
	return strings.Contains(string(ahead), `"resource`) && requestStart.Match(ahead)
}

// skipBroken drops the rest of a line, and the lines that continue it.
func (s *jsonSplitter) skipBroken() error {
	if err := s.skipLine(); err != nil {
		return unlessEOF(err)
	}
	return s.skipContinuations()
}

// skipContinuations drops the rest of a pretty-printed request, so that it is one problem and not one a line.
func (s *jsonSplitter) skipContinuations() error {
	for {
		ahead, err := s.in.Peek(1)
		if err == nil {
			if strings.IndexByte(" \t}]", ahead[0]) < 0 || s.atRequest() {
				return nil
			}
			err = s.skipLine()
		}
		if err != nil {
			return unlessEOF(err)
		}
	}
}

func (s *jsonSplitter) skipLine() error {
	for {
		if _, err := s.in.ReadSlice('\n'); !errors.Is(err, bufio.ErrBufferFull) {
			s.line++
			return err
		}
	}
}

func unlessEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
