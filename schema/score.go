package schema

import (
	"strconv"
	"strings"
)

// Failed reports whether the score has a verdict, and it is bad.
func (s Score) Failed() bool { return s.Passed != nil && !*s.Passed }

// Reading words the score's value, and its label or else its verdict: "0.4, fail".
func (s Score) Reading() string {
	var words []string
	if s.Value != nil {
		words = append(words, strconv.FormatFloat(*s.Value, 'f', -1, 64))
	}
	switch {
	case s.Label != "":
		words = append(words, s.Label)
	case s.Failed():
		words = append(words, "fail")
	case s.Passed != nil:
		words = append(words, "pass")
	}
	return strings.Join(words, ", ")
}
