package pipeline

import (
	"encoding/binary"
	"strings"

	"github.com/zeebo/xxh3"
)

const (
	// minPiece keeps a reference and a row from costing more than the text that they save.
	minPiece = 48
	// minSharedPiece is the size from which a piece is remembered as clean across traces, as a system prompt is.
	minSharedPiece = 1024
)

// memory is a fixed-size set of hashes, in which a new one pushes out an old. Forgetting only costs a repeated write.
//
// A piece is remembered before it is durable. That is safe because batches are written in order and none is skipped:
// whatever refers to the piece becomes durable after it, or not at all.
type memory []uint64

func (m memory) has(hash uint64) bool { return m[hash&uint64(len(m)-1)] == hash }
func (m memory) add(hash uint64)      { m[hash&uint64(len(m)-1)] = hash }

// storeText cuts text into messages, stores those that the trace has not stored today, and leaves references to all
// of them in r.refs. It returns the redacted text. Every step of a run re-sends the messages before it, and those cost
// one hash each.
func (r *recorder) storeText(text string) string {
	r.refs = r.refs[:0]
	body, closing := cutClosing(text)
	var redacted strings.Builder
	changed := false
	for rest := body; rest != ""; {
		piece := rest[:pieceLength(rest)]
		clean, hash := r.cleanPiece(piece)
		r.storePiece(clean, hash)
		if !changed && clean != piece {
			changed = true
			redacted.Grow(len(text) + len(clean))
			redacted.WriteString(body[:len(body)-len(rest)])
		}
		if changed {
			redacted.WriteString(clean)
		}
		rest = rest[len(piece):]
	}
	r.refs = append(r.refs, closing...)
	if !changed {
		return text
	}
	redacted.WriteString(closing)
	return redacted.String()
}

// cleanPiece redacts a piece unless it is known to be clean. Only hashes of redacted text are ever kept.
func (r *recorder) cleanPiece(piece string) (clean string, hash uint64) {
	hash = xxh3.HashString(piece)
	shared := len(piece) >= minSharedPiece
	if r.memory.has(hash^r.seed) || shared && r.memory.has(hash) {
		return piece, hash
	}
	if clean, changed := r.redactor.Text(piece); changed {
		return clean, xxh3.HashString(clean)
	}
	if shared {
		r.memory.add(hash)
	}
	return piece, hash
}

func (r *recorder) storePiece(piece string, hash uint64) {
	if !r.memory.has(hash ^ r.seed) {
		r.memory.add(hash ^ r.seed)
		r.into.contents.Append(r.place, hash, piece)
	}
	r.refs = binary.LittleEndian.AppendUint64(r.refs, hash)
}

// cutClosing takes off the brackets that end a list of messages, so that its last message looks as it will when the
// next step has added to the list.
func cutClosing(text string) (body, closing string) {
	for _, closing := range [...]string{"]", "]}"} {
		if body, found := strings.CutSuffix(text, closing); found && strings.HasSuffix(body, "}") {
			return body, closing
		}
	}
	return text, ""
}

// pieceLength finds the end of the first object of a JSON list, without parsing: inside a JSON string the quote
// after the brace would be escaped. Any cut reads back right, and no secret lies across one of these.
func pieceLength(text string) int {
	for end := minPiece; end < len(text); {
		brace := strings.IndexByte(text[end:], '}')
		if brace < 0 {
			break
		}
		end += brace + 1
		if strings.HasPrefix(text[end:], `,{"`) || strings.HasPrefix(text[end:], `, {"`) {
			return end
		}
	}
	return len(text)
}
