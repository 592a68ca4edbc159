package schema

import (
	"encoding/binary"
	"fmt"
	"iter"
	"strings"
)

// A list of attributes is stored as a shape and a list of values. The shape is each attribute's type letter and
// key, joined by LabelSeparator. Spans have few distinct shapes, so keys cost next to nothing.
//
// A capital type letter marks a value whose text is in the contents table. The stored value is then a run of
// 8-byte little-endian content hashes, followed by fewer than 8 bytes of literal text.

// ContentHashSize is the size of one reference to the contents table.
const ContentHashSize = 8

const capitalOffset = 'a' - 'A'

// AppendShape adds one attribute to a shape.
func AppendShape(shape []byte, key string, typ ValueType, inContents bool) []byte {
	if len(shape) > 0 {
		shape = append(shape, LabelSeparator...)
	}
	if inContents {
		typ -= capitalOffset
	}
	if strings.IndexByte(key, LabelSeparator[0]) >= 0 {
		key = strings.ReplaceAll(key, LabelSeparator, "\uFFFD")
	}
	return append(append(shape, byte(typ)), key...)
}

// ParseAttrs reads stored attributes back. A value whose text is no longer among the contents is left out.
func ParseAttrs(shape string, stored string, contents map[uint64]string) ([]Attr, error) {
	if shape == "" {
		return nil, nil
	}
	fields, values := strings.Split(shape, LabelSeparator), SplitFields(stored)
	if len(fields) != len(values) {
		return nil, fmt.Errorf("stored attributes have %d keys and %d values", len(fields), len(values))
	}
	attrs := make([]Attr, 0, len(fields))
	for i, field := range fields {
		typ, text := ValueType(field[0]), values[i]
		if typ < 'a' {
			var whole bool
			if text, whole = joinContents(text, contents); !whole {
				continue
			}
			typ += capitalOffset
		}
		value, err := ParseValue(typ, text)
		if err != nil {
			return nil, fmt.Errorf("stored attribute %q: %w", field[1:], err)
		}
		attrs = append(attrs, Attr{Key: field[1:], Value: value})
	}
	return attrs, nil
}

func joinContents(refs string, contents map[uint64]string) (text string, whole bool) {
	var joined strings.Builder
	for hash := range contentHashes(refs) {
		piece, found := contents[hash]
		if !found {
			return "", false
		}
		joined.WriteString(piece)
	}
	joined.WriteString(refs[len(refs)-len(refs)%ContentHashSize:])
	return joined.String(), true
}

func contentHashes(refs string) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for ; len(refs) >= ContentHashSize; refs = refs[ContentHashSize:] {
			if !yield(binary.LittleEndian.Uint64([]byte(refs[:ContentHashSize]))) {
				return
			}
		}
	}
}
