package diff

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"
)

// maxCells bounds the table of one alignment. Runs that need more are cut in halves.
const maxCells = 1 << 22

// sketch is a step as hashes, which are quick to compare.
type sketch struct {
	step *Step
	// place is equal for steps that can be counterparts.
	place  uint64
	fields [fieldCount]uint64
}

var modelDate = regexp.MustCompile(`[-@](\d{4}-\d\d-\d\d|\d{8}|\d{4}|0\d\d)$`)

// snapshots maps a model's plain name to the dated one that first answered for it. A call that failed has only the name
// that was asked for, and that is no change of model.
func snapshots(steps []Step) map[string]string {
	dated := map[string]string{}
	for i := range steps {
		model := steps[i].Model
		if plain := modelDate.ReplaceAllString(model, ""); plain != model {
			dated[plain] = cmp.Or(dated[plain], model)
		}
	}
	return dated
}

// sketches takes the snapshots of the steps' own run, and of the other.
func sketches(steps []Step, own, other map[string]string) []sketch {
	steps = slices.Clone(steps)
	sortParallelTools(steps)
	all := make([]sketch, len(steps))
	for i := range steps {
		step := &steps[i]
		all[i] = sketch{step: step, place: xxh3.HashString(step.Kind + "\x00" + step.Name)}
		compared, plain := *step, strings.TrimSuffix(step.Model, "-latest")
		compared.Model = cmp.Or(own[plain], other[plain], step.Model)
		for j, field := range compared.Fields() {
			all[i].fields[j] = xxh3.HashString(field.Text)
		}
	}
	return all
}

// sortParallelTools gives tools that ran at once an order that does not depend on which happened to start first.
func sortParallelTools(steps []Step) {
	for from := 0; from < len(steps); {
		to, busyUntil := from, steps[from].Start
		for to < len(steps) && steps[to].Kind == "tool" && (to == from || steps[to].Start.Before(busyUntil)) {
			if end := steps[to].Start.Add(time.Duration(steps[to].DurationMS * float64(time.Millisecond))); end.After(busyUntil) {
				busyUntil = end
			}
			to++
		}
		slices.SortStableFunc(steps[from:to], func(a, b Step) int {
			return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Arguments, b.Arguments))
		})
		from = max(to, from+1)
	}
}

func (s *sketch) equals(other *sketch) bool {
	return s.place == other.place && s.fields == other.fields
}

// likeness is zero for steps that are no counterparts, and grows with what they share.
func (s *sketch) likeness(other *sketch) int32 {
	if s.place != other.place {
		return 0
	}
	likeness := int32(1)
	if s.step.Agent == other.step.Agent {
		likeness += 2
	}
	for i := range s.fields {
		if s.fields[i] == other.fields[i] {
			likeness++
		}
	}
	return likeness
}

// match is a step of each run, or of one.
type match struct{ a, b *sketch }

func (m match) change() string {
	switch {
	case m.a == nil:
		return Added
	case m.b == nil:
		return Missing
	case m.a.equals(m.b):
		return Same
	default:
		return Changed
	}
}

type aligner struct {
	matches []match
	split   bool
}

func (al *aligner) align(a, b []sketch) {
	for len(a) > 0 && len(b) > 0 && a[0].equals(&b[0]) {
		al.matches, a, b = append(al.matches, match{&a[0], &b[0]}), a[1:], b[1:]
	}
	if len(a)*len(b) <= maxCells {
		al.alignBest(a, b)
		return
	}
	tail := 0
	for tail < min(len(a), len(b)) && a[len(a)-1-tail].equals(&b[len(b)-1-tail]) {
		tail++
	}
	cutA, cutB := len(a)-tail, len(b)-tail
	if tail == 0 {
		al.split, cutA, cutB = true, len(a)/2, len(b)/2
	}
	al.align(a[:cutA], b[:cutB])
	al.align(a[cutA:], b[cutB:])
}

// alignBest finds the matches with the most likeness in all. Among equals it matches early, so that the extra rounds
// of a loop come after the one that both runs have.
func (al *aligner) alignBest(a, b []sketch) {
	width := len(b) + 1
	best := make([]int32, (len(a)+1)*width)
	for i := len(a) - 1; i >= 0; i-- {
		for j := len(b) - 1; j >= 0; j-- {
			at := i*width + j
			best[at] = max(best[at+width], best[at+1], best[at+width+1]+a[i].likeness(&b[j]))
		}
	}
	for i, j := 0, 0; i < len(a) || j < len(b); {
		at := i*width + j
		switch {
		case i < len(a) && j < len(b) && a[i].place == b[j].place && best[at] == best[at+width+1]+a[i].likeness(&b[j]):
			al.matches, i, j = append(al.matches, match{&a[i], &b[j]}), i+1, j+1
		case i < len(a) && best[at] == best[at+width]:
			al.matches, i = append(al.matches, match{a: &a[i]}), i+1
		default:
			al.matches, j = append(al.matches, match{b: &b[j]}), j+1
		}
	}
}
