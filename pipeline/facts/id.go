package facts

import (
	"strings"

	"github.com/zeebo/xxh3"
)

// ID is a 48-bit hash of a response or call id, or zero for none. Its top byte stands for the id's prefix,
// such as "chatcmpl" or "msg".
type ID uint64

const (
	idBytes      = 6
	issuerShift  = 40
	maxIssuerLen = 10
)

// HashID hashes an id.
func HashID(text string) ID {
	if text == "" {
		return 0
	}
	var issuer uint64
	if end := strings.IndexAny(text[:min(len(text), maxIssuerLen)], "-_"); end > 0 {
		issuer = xxh3.HashString(text[:end]) & 0xff
	}
	return ID(issuer<<issuerShift | max(1, xxh3.HashString(text)>>(64-issuerShift)))
}

// Contradicts reports whether the ids name different things. Ids with different prefixes prove nothing,
// because frameworks and gateways make up their own for a call that the provider has named too.
func (id ID) Contradicts(other ID) bool {
	return id != 0 && other != 0 && id != other && id>>issuerShift == other>>issuerShift
}
