package facts

import (
	"errors"
	"fmt"
)

// The stored form is a version byte, then the spans, events and scores, each list after its length.
// Numbers are varints. A string, span id or origin is written in full at its first use in a blob, and as its
// number after that. Times are differences from the time before, in the coarsest unit that loses nothing.
const formatVersion = 1

// The parts of Details, as bits of the mask that says which follow.
const (
	hasTexts = 1 << iota
	hasFlags
	hasCounts
	hasResponseID
	hasCallID
	hasArguments
	hasToolRequests
	hasAttrs
	hasChecks
	hasScores
)

// The optional parts of a score.
const (
	scoreHasValue = 1 << iota
	scoreHasPassed
	scorePassed
)

// How a string, span id or origin is referred to. The nth distinct one is refFirst + n.
const (
	refNone = iota
	refNew
	refFirst
)

// A span's head byte holds its kind and the units of its start and its duration.
const (
	kindMask      = 0x0f
	startShift    = 4
	durationShift = 6
	unitMask      = 3
	unitStep      = 1000
)

// ErrCorrupt is returned for bytes that Append did not write.
var ErrCorrupt = errors.New("stored facts are corrupt")

// Codec writes and reads the stored form of a Set. The zero value is ready to use, by one goroutine.
type Codec struct {
	encoder encoder
	decoder decoder
	scratch []byte
}

// Append appends the stored form of set. Equal sets give equal bytes.
func (c *Codec) Append(dst []byte, set *Set) []byte {
	e := &c.encoder
	start := len(dst)
	e.begin(append(dst, formatVersion))
	e.comparing, e.explained = false, false
	writeList(e, set.Spans, (*encoder).span)
	writeList(e, set.Events, (*encoder).event)
	writeList(e, set.Scores, (*encoder).score)
	dst, e.out = e.out, nil
	if e.explained {
		dst[start] |= explainedBit
	}
	return dst
}

// Decode appends the facts in data to into, which it leaves as it was on an error. It keeps no hold on data.
func (c *Codec) Decode(data []byte, into *Set) error {
	if len(data) == 0 {
		return ErrCorrupt
	}
	if format := data[0] &^ explainedBit; format != formatVersion {
		return fmt.Errorf("stored facts have format %d, and this build reads format %d", format, formatVersion)
	}
	d := &c.decoder
	d.begin(string(data[1:]))
	set := Set{
		Spans:  appendList(d, into.Spans, (*decoder).span),
		Events: appendList(d, into.Events, (*decoder).event),
		Scores: appendList(d, into.Scores, (*decoder).score),
	}
	if d.corrupt || d.at != len(d.in) {
		return ErrCorrupt
	}
	*into = set
	return nil
}

// OnlyScores reports whether a stored form holds no span and no event.
func OnlyScores(data string) bool { return len(data) > 2 && data[1] == 0 && data[2] == 0 }
