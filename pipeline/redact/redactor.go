// Package redact replaces secrets and personal data in telemetry with keyed tags such as
// [email:5f0c1e9a7b3d2c48]. It reads through JSON escapes at any depth, and leaves valid JSON valid.
package redact

import (
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"regexp"
	"strings"

	"spanledger/internal/memo"
)

const (
	// minSecretBytes is the length of the shortest built-in match, as in a@b.co.
	minSecretBytes = 6
	// maxPasses bounds the rereading of changed text.
	maxPasses = 8
)

// Redactor redacts text and attributes. Each goroutine needs its own.
type Redactor struct {
	enabled  bool
	patterns []pattern
	drops    *regexp.Regexp
	keys     memo.Cache[keyInfo]
	scan     scanner
	tags     tagger
	masked   []byte
}

// New makes a redactor whose tags derive from cfg.Key or, if that is empty, from key.
func New(cfg Config, key []byte) (*Redactor, error) {
	if cfg.Key != "" {
		key = []byte(cfg.Key)
	}
	if cfg.Enabled && len(key) == 0 {
		return nil, errors.New("redaction needs a key")
	}
	patterns, err := cfg.compilePatterns()
	if err != nil {
		return nil, err
	}
	drops, err := cfg.compileDrops()
	if err != nil {
		return nil, err
	}
	r := &Redactor{enabled: cfg.Enabled, patterns: patterns, drops: drops}
	r.tags.mac = hmac.New(sha256.New, key)
	r.scan.init()
	r.keys = memo.New(r.inspect)
	return r, nil
}

// Text returns s and false when s is clean, else a new string and true. Redacting the result changes
// nothing. Nothing is remembered between calls.
func (r *Redactor) Text(s string) (string, bool) {
	if !r.enabled {
		return s, false
	}
	// A replacement gives its neighbours a word boundary, which can uncover one more match.
	for pass := range maxPasses {
		matches := r.find(s)
		if len(matches) == 0 {
			return s, pass > 0
		}
		s = r.replace(s, matches)
	}
	// Only secrets glued together many deep get here, and hiding everything is the safe way out.
	return r.tags.marker(kindKey, s), true
}

func (r *Redactor) find(s string) []match {
	if len(s) >= minSecretBytes {
		if matches := r.scan.find(s); len(matches) > 0 {
			return matches
		}
	}
	if len(r.patterns) > 0 {
		return r.findPatterns(s)
	}
	return nil
}

func (r *Redactor) replace(s string, matches []match) string {
	var out strings.Builder
	out.Grow(len(s) + len(matches)*len("[email:0123456789abcdef]"))
	var nest nesting
	done := 0
	for _, m := range matches {
		quote := ""
		if isBareNumber(s, m.start, m.end) && nest.inJSON(s, m.start) {
			quote = nest.quote()
		}
		out.WriteString(s[done:m.start])
		out.WriteString(quote)
		out.Write(r.tags.build(m.kind, s[m.start:m.end]))
		out.WriteString(quote)
		done = m.end
	}
	out.WriteString(s[done:])
	return out.String()
}
