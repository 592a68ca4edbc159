package query

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"spanledger/schema"
)

// hourPlan splits the hours of one statement before it is written, which ClickHouse plans in half the time that
// splitInSQL takes. The split rests on a recent look at the hours, so the answer counts only if the plan has held.
// A nil plan leaves the split to the statement.
type hourPlan struct {
	reader *Reader
	scope  Scope
	look   func(schema.Cube) ([]hourState, error)
	splits []plannedSplit
}

// plannedSplit is right while the hours before the range's end, but for those read from rows, have this sum of marks.
type plannedSplit struct {
	cube   string
	ofRows []int64
	marks  uint64
}

type projectCube struct{ project, cube string }

// hourState is a row of hourStates.
type hourState struct {
	hour    int64
	marks   uint64
	current bool
	ends    []int64
}

func (r *Reader) planHours(ctx context.Context, q metricsQuery) *hourPlan {
	if !q.Step.IsZero() && !zoneBetween(q.Location, q.From, q.To).onTheHour() {
		return nil
	}
	r = r.forPointReads()
	return &hourPlan{reader: r, scope: q.scope(), look: func(cube schema.Cube) ([]hourState, error) {
		return r.hours.get(projectCube{q.Project, cube.Name}, func() ([]hourState, error) {
			var args params
			return selectAll(ctx, r, func(h *hourState) selection {
				return selection{intField("hour", &h.hour), {"marks", &h.marks}, {"toBool(current)", &h.current}, {"ends", &h.ends}}
			}, "FROM ("+hourStates(args.text(q.Project), cube)+")", &args)
		})
	}}
}

func (h hourState) before(t time.Time) bool { return time.Unix(h.hour, 0).Before(t) }

// cutBy reports whether the range holds a part of what the rollup has of some hour.
func (h hourState) cutBy(from, to int64) bool {
	return slices.ContainsFunc(h.ends, func(end int64) bool {
		hour := end - end%time.Hour.Microseconds()
		return end >= from && hour < to && (hour < from || end >= to)
	})
}

func (p *hourPlan) split(s source, cube schema.Cube) hourSplit {
	if p == nil {
		return s.splitInSQL(cube)
	}
	states, err := p.look(cube)
	if err != nil {
		return s.splitInSQL(cube) // It reads the same tables, and so reports the same fault.
	}
	from, to := storable(p.scope.From).UnixMicro(), storable(p.scope.To).UnixMicro()
	var served, ofRows []int64
	var marks uint64
	for _, h := range states {
		switch {
		case !h.before(p.scope.To):
		case !h.current || h.cutBy(from, to):
			ofRows = append(ofRows, h.hour)
		default:
			if marks += h.marks; len(h.ends) > 0 && slices.Max(h.ends) >= from {
				served = append(served, h.hour)
			}
		}
	}
	slices.Sort(ofRows)
	rows := numbersSQL(ofRows)
	p.splits = append(p.splits, plannedSplit{cube.Name, ofRows, marks})

	var split hourSplit
	if served != nil {
		split.ofRollups = fmt.Sprintf("r.hour BETWEEN %d AND %d AND r.hour NOT IN %s", slices.Min(served), slices.Max(served), rows)
	}
	if ofRows != nil || served == nil {
		split.ofRows = "t.hour IN " + rows
	}
	return split
}

// held reports whether no hour has been marked since the look, but those that were read from rows. Writers mark an hour
// before they change it, so it is asked after the statement has run.
func (p *hourPlan) held(ctx context.Context) (bool, error) {
	if p == nil || p.splits == nil {
		return true, nil
	}
	var args params
	marked, err := selectAll(ctx, p.reader, func(h *hourState) selection {
		return selection{intField("hour", &h.hour), {"marks", &h.marks}}
	}, "FROM hour_marks WHERE project = "+args.text(p.scope.Project), &args)
	held := true
	for _, split := range p.splits {
		var marks uint64
		for _, h := range marked {
			if _, fromRows := slices.BinarySearch(split.ofRows, h.hour); !fromRows && h.before(p.scope.To) {
				marks += h.marks
			}
		}
		if marks != split.marks {
			held = false
			p.reader.hours.forget(projectCube{p.scope.Project, split.cube})
		}
	}
	return held, err
}

func numbersSQL(numbers []int64) string {
	list := make([]string, len(numbers))
	for i, number := range numbers {
		list[i] = strconv.FormatInt(number, 10)
	}
	return "[" + strings.Join(list, ", ") + "]"
}
