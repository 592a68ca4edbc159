package diff

import (
	"strings"
	"unicode/utf8"
)

// maxText is the most bytes of one text in an alignment. The span itself has the rest.
const maxText = 2000

// Excerpts shortens two texts to about limit bytes each, so that the place where they first differ is kept.
func Excerpts(a, b string, limit int) (shortA, shortB string) {
	from := 0
	if a != b && max(len(a), len(b)) > limit {
		for from < min(len(a), len(b)) && a[from] == b[from] {
			from++
		}
	}
	if from -= limit / 4; from < limit/2 {
		from = 0
	}
	return excerpt(a, from, limit), excerpt(b, from, limit)
}

func excerpt(text string, from, limit int) string {
	boundary := func(at int) int {
		for at > 0 && at < len(text) && !utf8.RuneStart(text[at]) {
			at--
		}
		return at
	}
	from, to := boundary(from), boundary(min(from+limit, len(text)))
	ellipsis := func(cut int) string { return strings.Repeat("…", min(cut, 1)) }
	return ellipsis(from) + text[from:to] + ellipsis(len(text)-to)
}
