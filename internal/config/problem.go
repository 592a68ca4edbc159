package config

import (
	"fmt"
	"slices"
	"strings"

	"spanledger/internal/suggest"
)

// Problem is one mistake in the settings.
type Problem struct {
	// Path names the setting, as in rules[2].window.
	Path    string
	Message string
}

// Problems collects mistakes, so that all are reported at once.
type Problems []Problem

// Add records a mistake.
func (p *Problems) Add(path, format string, args ...any) {
	*p = append(*p, Problem{Path: path, Message: fmt.Sprintf(format, args...)})
}

// Nest records the mistakes of a part of the settings under that part's path.
func (p *Problems) Nest(path string, part Problems) {
	for _, problem := range part {
		p.Add(strings.TrimSuffix(path+"."+problem.Path, "."), "%s", problem.Message)
	}
}

// OneOf records a mistake unless value is among the choices.
func (p *Problems) OneOf(path, value string, choices ...string) {
	if !slices.Contains(choices, value) {
		p.Add(path, "%q is not one of %s%s", value, strings.Join(choices, ", "), suggest.Hint(value, choices))
	}
}

// Err returns the mistakes as an error, or nil if there are none.
func (p Problems) Err() error {
	if len(p) == 0 {
		return nil
	}
	return p
}

func (p Problems) Error() string {
	lines := make([]string, len(p))
	for i, problem := range p {
		lines[i] = strings.TrimPrefix(problem.Path+": "+problem.Message, ": ")
	}
	return strings.Join(lines, "\n")
}
