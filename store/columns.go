package store

import (
	"encoding/binary"
	"strings"
	"unsafe"

	"github.com/ClickHouse/ch-go/proto"
)

// The columns here copy borrowed text, and allocate nothing once they have grown. The library's own string
// columns keep a position for every value, or keep the caller's strings.

type column interface {
	proto.ColInput
	Reset()
}

// block is a table's columns.
type block struct {
	table string
	input proto.Input
	texts []*text
}

func (b *block) rows() *block { return b }

func (b *block) add(name string, col column) {
	b.input = append(b.input, proto.InputColumn{Name: name, Data: col})
	b.noteTexts(col)
}

func (b *block) noteTexts(col column) {
	switch c := col.(type) {
	case *text:
		b.texts = append(b.texts, c)
	case *dictionary:
		b.texts = append(b.texts, &c.values)
	case array:
		b.noteTexts(c.elements)
	}
}

// Len is the number of rows.
func (b *block) Len() int { return b.input[0].Data.Rows() }

// TextBytes is the size of the rows' strings, which is what varies from row to row.
func (b *block) TextBytes() (size int) {
	for _, t := range b.texts {
		size += len(t.wire)
	}
	return size
}

// Reset empties the block.
func (b *block) Reset() { b.input.Reset() }

// text is a String column, kept in its wire form.
type text struct {
	wire  []byte
	count int
}

func (c *text) Append(s string) {
	c.wire = append(binary.AppendUvarint(c.wire, uint64(len(s))), s...)
	c.count++
}

func (c *text) AppendBytes(b []byte)         { c.Append(borrow(b)) }
func (c *text) Type() proto.ColumnType       { return proto.ColumnTypeString }
func (c *text) Rows() int                    { return c.count }
func (c *text) Reset()                       { c.wire, c.count = c.wire[:0], 0 }
func (c *text) EncodeColumn(b *proto.Buffer) { b.PutRaw(c.wire) }
func (c *text) WriteColumn(w *proto.Writer)  { w.ChainBuffer(c.EncodeColumn) }

// borrow views bytes as a string, for a call that does not keep it.
func borrow(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// dictionary is a LowCardinality(String) column.
type dictionary struct {
	values text
	keys   proto.ColUInt32
	index  map[string]uint32
	known  []string
}

func (c *dictionary) Append(s string) {
	if n := len(c.keys); n > 0 && c.known[c.keys[n-1]] == s {
		c.keys = append(c.keys, c.keys[n-1])
		return
	}
	key, found := c.index[s]
	if !found {
		if c.index == nil {
			c.index = map[string]uint32{}
		}
		key, s = uint32(len(c.known)), strings.Clone(s)
		c.index[s], c.known = key, append(c.known, s)
		c.values.Append(s)
	}
	c.keys = append(c.keys, key)
}

func (c *dictionary) AppendBytes(b []byte) { c.Append(borrow(b)) }

func (c *dictionary) Reset() {
	c.values.Reset()
	c.keys, c.known = c.keys[:0], c.known[:0]
	clear(c.index)
}

func (c *dictionary) raw() proto.ColLowCardinalityRaw {
	return proto.ColLowCardinalityRaw{Index: writeOnly{column: &c.values}, Key: proto.KeyUInt32, Keys32: c.keys}
}

func (c *dictionary) Type() proto.ColumnType       { return c.raw().Type() }
func (c *dictionary) Rows() int                    { return len(c.keys) }
func (c *dictionary) EncodeState(b *proto.Buffer)  { c.raw().EncodeState(b) }
func (c *dictionary) EncodeColumn(b *proto.Buffer) { c.raw().EncodeColumn(b) }
func (c *dictionary) WriteColumn(w *proto.Writer)  { w.ChainBuffer(c.EncodeColumn) }

// writeOnly passes a column off as one that can also be decoded.
type writeOnly struct{ column }

func (writeOnly) DecodeColumn(*proto.Reader, int) error { panic("store: a write-only column was read") }

// array is an Array column. The arrays of a Nested column share their offsets.
type array struct {
	offsets  *proto.ColUInt64
	elements column
}

func (c array) Type() proto.ColumnType { return c.elements.Type().Array() }
func (c array) Rows() int              { return c.offsets.Rows() }
func (c array) Reset()                 { c.offsets.Reset(); c.elements.Reset() }

func (c array) EncodeState(b *proto.Buffer) {
	if stateful, ok := c.elements.(proto.StateEncoder); ok {
		stateful.EncodeState(b)
	}
}

func (c array) EncodeColumn(b *proto.Buffer) {
	c.offsets.EncodeColumn(b)
	c.elements.EncodeColumn(b)
}

func (c array) WriteColumn(w *proto.Writer) { w.ChainBuffer(c.EncodeColumn) }

// labelMap is a Map(String, String) column.
type labelMap struct {
	offsets proto.ColUInt64
	keys    text
	values  text
}

func (c *labelMap) Type() proto.ColumnType {
	return proto.ColumnTypeMap.Sub(c.keys.Type(), c.values.Type())
}
func (c *labelMap) Rows() int                   { return c.offsets.Rows() }
func (c *labelMap) Reset()                      { c.offsets.Reset(); c.keys.Reset(); c.values.Reset() }
func (c *labelMap) WriteColumn(w *proto.Writer) { w.ChainBuffer(c.EncodeColumn) }

func (c *labelMap) EncodeColumn(b *proto.Buffer) {
	c.offsets.EncodeColumn(b)
	c.keys.EncodeColumn(b)
	c.values.EncodeColumn(b)
}

// Times are appended as plain numbers, in the unit of the column's type.

func seconds(c *proto.ColUInt32) column { return proto.Alias(c, "DateTime('UTC')") }
func millis(c *proto.ColInt64) column   { return proto.Alias(c, "DateTime64(3, 'UTC')") }
func micros(c *proto.ColInt64) column   { return proto.Alias(c, "DateTime64(6, 'UTC')") }
func nanos(c *proto.ColInt64) column    { return proto.Alias(c, "DateTime64(9, 'UTC')") }
