// Package suggest finds the name that a misspelt word was meant to be.
package suggest

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxWord is far above any real name, and keeps the comparison cheap.
const maxWord = 256

// Nearest returns the candidate that word most resembles, ignoring case, or "" if none is close.
// A small misspelling beats a partial name ("cost" for "cost_usd"); of equals the first wins.
func Nearest(word string, candidates []string) string {
	if word == "" || len(word) > maxWord {
		return ""
	}
	word = strings.ToLower(word)
	best, bestScore := "", 0
	for _, candidate := range candidates {
		if score, ok := distance(word, strings.ToLower(candidate)); ok && (best == "" || score < bestScore) {
			best, bestScore = candidate, score
		}
	}
	return best
}

// Hint returns ` (did you mean "x"?)` for the nearest candidate, or "" if none is close.
func Hint(word string, candidates []string) string {
	if nearest := Nearest(word, candidates); nearest != "" {
		return ` (did you mean "` + nearest + `"?)`
	}
	return ""
}

func distance(word, candidate string) (score int, near bool) {
	edits := levenshtein.ComputeDistance(word, candidate)
	shorter := min(len(word), len(candidate))
	if edits <= max(min(2, shorter-1), len(word)/3) {
		return edits, true
	}
	partial := strings.Contains(candidate, word) || strings.Contains(word, candidate)
	return maxWord + edits, partial && shorter >= 3
}
