// Package toolspec holds tool arguments against tool definitions without keeping either: arguments are
// reduced to a shape, and definitions to a catalog, which can meet later although they came on different spans.
package toolspec

import (
	"bytes"
	"errors"
	"io"
	"math"
	"strconv"

	"github.com/go-faster/jx"
	"github.com/zeebo/xxh3"
)

// A shape is JSON with the structure and types of the arguments and none of their values. Strings become
// aliases, and so do keys, except plain names at the top level.
const (
	// NotJSON is the shape of arguments that do not parse.
	NotJSON = "!"
	// unknownString stands for a string too long for an enum, or changed by redaction.
	unknownString = ""

	maxShapeBytes = 1024
	maxShapeItems = 8
	maxDepth      = 6
	maxNameBytes  = 48
	maxEnumBytes  = 128
	aliasMark     = '#'
	aliasBytes    = 4
)

// Shaper outlines arguments. The zero value is ready to use, by one goroutine.
type Shaper struct {
	json  jx.Decoder
	shape []byte
	text  []byte
}

// Shape outlines a JSON document, and hashes it without regard to spacing or key order. The shape is valid
// until the next call, and empty if it would be too large to keep.
func (s *Shaper) Shape(document []byte) (shape []byte, hash uint32, ok bool) {
	s.json.ResetBytes(document)
	s.shape = s.shape[:0]
	sum, err := s.value(0)
	if err != nil || !errors.Is(s.json.Skip(), io.EOF) {
		return nil, 0, false
	}
	if len(s.shape) > maxShapeBytes {
		s.shape = s.shape[:0]
	}
	return s.shape, max(1, uint32(sum^sum>>32)), true
}

func mix(a, b uint64) uint64 {
	const odd = 0x9e3779b97f4a7c15
	h := (a*odd + b + 1) * odd
	return h ^ h>>29
}

func (s *Shaper) value(depth int) (uint64, error) {
	kind := s.json.Next()
	switch {
	case kind == jx.String:
		return s.string()
	case kind == jx.Object && depth < maxDepth:
		return s.object(depth)
	case kind == jx.Array && depth < maxDepth:
		return s.array(depth)
	}
	raw, err := s.json.Raw()
	raw = bytes.TrimSpace(raw)
	outline := "null"
	switch kind {
	case jx.Number:
		outline = "0"
		if n, _ := strconv.ParseFloat(string(raw), 64); n != math.Trunc(n) {
			outline = "0.5"
		}
	case jx.Bool:
		outline = "true"
	}
	s.shape = append(s.shape, outline...)
	return xxh3.Hash(raw), err
}

func (s *Shaper) string() (hash uint64, err error) {
	s.text, err = s.json.StrAppend(s.text[:0])
	hash = xxh3.Hash(s.text)
	s.shape = append(s.shape, '"')
	if len(s.text) <= maxEnumBytes && bytes.IndexByte(s.text, '[') < 0 {
		s.shape = appendAlias(s.shape, hash)
	}
	s.shape = append(s.shape, '"')
	return mix(hash, '"'), err
}

func (s *Shaper) object(depth int) (sum uint64, err error) {
	s.shape = append(s.shape, '{')
	empty := len(s.shape)
	err = s.json.ObjBytes(func(_ *jx.Decoder, key []byte) error {
		if len(s.shape) > empty {
			s.shape = append(s.shape, ',')
		}
		keyHash := xxh3.Hash(key)
		s.shape = append(s.shape, '"')
		if depth == 0 && isName(key) {
			s.shape = append(s.shape, key...)
		} else {
			s.shape = appendAlias(s.shape, keyHash)
		}
		s.shape = append(s.shape, '"', ':')
		hash, err := s.value(depth + 1)
		sum += mix(keyHash, hash)
		return err
	})
	s.shape = append(s.shape, '}')
	return mix(sum, '{'), err
}

func (s *Shaper) array(depth int) (sum uint64, err error) {
	s.shape = append(s.shape, '[')
	items := 0
	err = s.json.Arr(func(*jx.Decoder) error {
		before := len(s.shape)
		if items > 0 {
			s.shape = append(s.shape, ',')
		}
		hash, err := s.value(depth + 1)
		if items++; items > maxShapeItems {
			s.shape = s.shape[:before]
		}
		sum = mix(sum, hash)
		return err
	})
	s.shape = append(s.shape, ']')
	return mix(sum, '['), err
}

// isName reports whether a key looks like a parameter's name, and so is no one's data.
func isName[T string | []byte](key T) bool {
	for i := range len(key) {
		c := key[i]
		letter, digit := c|0x20 >= 'a' && c|0x20 <= 'z', c >= '0' && c <= '9'
		if !letter && c != '_' && (i == 0 || !digit && c != '-') {
			return false
		}
	}
	return len(key) > 0 && len(key) <= maxNameBytes
}

func appendAlias(dst []byte, hash uint64) []byte {
	const digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_"
	return append(dst, aliasMark, digits[hash&63], digits[hash>>6&63], digits[hash>>12&63])
}

func alias(text string) string {
	var buffer [aliasBytes]byte
	return string(appendAlias(buffer[:0], xxh3.HashString(text)))
}
