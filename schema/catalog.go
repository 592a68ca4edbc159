package schema

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The catalog defines every measure and dimension once. Its SQL reads a row of `traces AS t`, and one
// element of that row's calls as c_kind, c_flags and so on, or of its scores.

// Grain says what a measure counts, and so where it sits in time.
type Grain string

// The grains.
const (
	// GrainCall measures sit at each call's end.
	GrainCall Grain = "call"
	// GrainTrace measures sit at the trace's start.
	GrainTrace Grain = "trace"
	// GrainScore measures sit at the start of each score's trace, however much later the score came.
	GrainScore Grain = "score"
)

// Subject is what a measure is about. It decides which dimensions the measure has.
type Subject string

// The subjects.
const (
	SubjectModel     Subject = "model calls"
	SubjectTool      Subject = "tool calls"
	SubjectGuardrail Subject = "guardrail checks"
	SubjectTrace     Subject = "traces"
	SubjectScore     Subject = "scores"
)

// Grain is the grain of the subject's measures.
func (s Subject) Grain() Grain {
	switch s {
	case SubjectTrace:
		return GrainTrace
	case SubjectScore:
		return GrainScore
	default:
		return GrainCall
	}
}

// MicrosSQL is the time of a call, a trace or a score, in Unix microseconds.
func (g Grain) MicrosSQL() string {
	if g != GrainCall {
		return "toUnixTimestamp64Micro(t.start)"
	}
	return "(toUnixTimestamp64Micro(t.start) + toInt64(c_end_offset_us))"
}

// FromSQL is the FROM clause that yields one row for each call, trace or score, for a statement made of parts.
func (g Grain) FromSQL(parts ...string) string {
	switch g {
	case GrainTrace:
		return "FROM traces AS t FINAL"
	case GrainScore:
		return "FROM traces AS t FINAL ARRAY JOIN " + ScoresSQL + " AS " + oneScore
	default:
		return "FROM traces AS t FINAL " + CallElements.ArrayJoin(parts...)
	}
}

// Elements names the elements of a Nested column in SQL: Prefix and a field stand for one element of it.
type Elements struct {
	Nested, Prefix string
}

// The nested columns that the catalog's SQL reads.
var (
	CallElements  = Elements{Nested: "t.calls", Prefix: "c_"}
	GroupElements = Elements{Nested: "r.groups", Prefix: "g_"}
)

var elementName = regexp.MustCompile(`\b[a-z]_\w+`)

// Used lists the elements that the SQL parts mention, and the arrays that they come from.
func (e Elements) Used(parts ...string) (names, arrays []string) {
	for _, name := range elementName.FindAllString(strings.Join(parts, " "), -1) {
		if field, ours := strings.CutPrefix(name, e.Prefix); ours && !slices.Contains(names, name) {
			names, arrays = append(names, name), append(arrays, e.Nested+"."+field)
		}
	}
	return names, arrays
}

// ArrayJoin unfolds only the arrays that the SQL parts mention, so that no other is read.
func (e Elements) ArrayJoin(parts ...string) string {
	names, arrays := e.Used(parts...)
	for i, name := range names {
		arrays[i] += " AS " + name
	}
	return "ARRAY JOIN " + strings.Join(arrays, ", ")
}

func kindIs(kind CallKind) string   { return fmt.Sprintf("c_kind = %d", kind) }
func flagged(flag CallFlags) string { return fmt.Sprintf("bitAnd(c_flags, %d) != 0", flag) }
func lacks(flags CallFlags) string  { return fmt.Sprintf("bitAnd(c_flags, %d) = 0", flags) }
func both(a, b string) string       { return a + " AND " + b }

// mustFind looks up a name that the catalog itself gives.
func mustFind[T any](find func(string) (T, bool), name string) T {
	found, ok := find(name)
	if !ok {
		panic("the catalog has no " + name)
	}
	return found
}

func findBy[T any](list []T, match func(T) bool) (found T, ok bool) {
	if i := slices.IndexFunc(list, match); i >= 0 {
		return list[i], true
	}
	return found, false
}
