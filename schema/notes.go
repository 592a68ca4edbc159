package schema

import (
	"fmt"
	"slices"
	"strconv"
)

// NoteFields is how many fields a note takes in a stored list.
const NoteFields = 5

// Note is a span's event or link, as it is stored.
type Note struct {
	Time int64
	Name string
	// Link is empty for an event. For a link it is 24 bytes: the trace id, then the span id.
	Link string
	// Shape and Values are the attributes.
	Shape, Values string
}

// Append adds the note to a stored list.
func (n Note) Append(list []byte) []byte {
	list = append(strconv.AppendInt(list, n.Time, 10), fieldEnd...)
	for _, field := range [...]string{n.Name, n.Link, n.Shape, n.Values} {
		list = AppendField(list, field)
	}
	return list
}

// Target is the span that a link points to.
func (n Note) Target() (trace TraceID, span SpanID) {
	copy(span[:], n.Link[copy(trace[:], n.Link):])
	return trace, span
}

// ParseNotes reads a stored list of notes.
func ParseNotes(list string) (notes []Note, err error) {
	for fields := range slices.Chunk(SplitFields(list), NoteFields) {
		time, err := strconv.ParseInt(fields[0], 10, 64)
		if err != nil || len(fields) != NoteFields {
			return nil, fmt.Errorf("stored event or link %d is corrupt", len(notes)+1)
		}
		notes = append(notes, Note{time, fields[1], fields[2], fields[3], fields[4]})
	}
	return notes, nil
}
