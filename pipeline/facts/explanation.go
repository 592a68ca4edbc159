package facts

import (
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"spanledger/schema"
)

// A score's explanation is the only content in facts. When it expires, a digest takes its place. Facts are compared by
// that digest, so they stay the same facts, and the version of their summary holds.

// expiredMark starts a digest. It is no UTF-8, as every explanation is.
const expiredMark = "\xff"

// explainedBit is set in the first byte of a stored form that has an explanation.
const explainedBit = 0x80

// Explained reports whether a stored form has an explanation that has not expired.
func Explained(data []byte) bool { return len(data) > 0 && data[0]&explainedBit != 0 }

// HasExplanation reports whether the score has an explanation that has not expired.
func HasExplanation(s *schema.Score) bool {
	return s.Explanation != "" && !strings.HasPrefix(s.Explanation, expiredMark)
}

func expire(s *schema.Score) {
	if HasExplanation(s) {
		s.Explanation = expiredMark + strconv.FormatUint(xxh3.HashString(s.Explanation), 36)
	}
}

// ExpireExplanations replaces every explanation with its digest.
func (s *Set) ExpireExplanations() { s.EachScore(expire) }

// EachScore visits the scores of spans and events, and those that were sent on their own.
func (s *Set) EachScore(visit func(*schema.Score)) {
	each := func(scores []schema.Score) {
		for i := range scores {
			visit(&scores[i])
		}
	}
	for i := range s.Spans {
		each(s.Spans[i].Scores)
	}
	for i := range s.Events {
		each(s.Events[i].Scores)
	}
	each(s.Scores)
}
