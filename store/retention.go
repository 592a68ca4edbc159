package store

import (
	"context"
	"fmt"
	"time"

	"spanledger/schema"
)

// Sweep is the record of one action of retention. Days are midnights in UTC.
type Sweep struct {
	Project string
	Action  schema.SweepAction
	Day     time.Time
}

// RecordSweep notes that a sweep has begun or, with a fingerprint other than zero, that nothing is left of it to do.
func (s *Store) RecordSweep(ctx context.Context, sweep Sweep, fingerprint uint64) error {
	// The database's clock orders the rows of two processes.
	const insert = "INSERT INTO sweeps (project, action, day, fingerprint, swept_at) SELECT ?, ?, toDate(?), ?, now64(6)"
	if err := s.conn.Exec(ctx, insert, sweep.Project, string(sweep.Action), date(sweep.Day), fingerprint); err != nil {
		return fmt.Errorf("insert into sweeps: %w", err)
	}
	return nil
}

// Sweeps reads the fingerprint of every sweep of a project.
func (s *Store) Sweeps(ctx context.Context, project string) (map[Sweep]uint64, error) {
	const query = "SELECT action, day, fingerprint FROM sweeps FINAL WHERE project = ?"
	sweep, fingerprint, all := Sweep{Project: project}, uint64(0), map[Sweep]uint64{}
	return all, s.scan(ctx, query, []any{project}, []any{(*string)(&sweep.Action), &sweep.Day, &fingerprint}, func() error {
		sweep.Day = midnight(sweep.Day)
		all[sweep] = fingerprint
		return nil
	})
}

// Projects lists the projects that have had a trace.
func (s *Store) Projects(ctx context.Context) ([]string, error) {
	return readColumn[string](ctx, s, "SELECT DISTINCT project FROM hour_marks ORDER BY project")
}

// DayMarks is a count that grows with every write to a trace that starts on the day.
type DayMarks struct {
	Day   time.Time
	Marks uint64
}

// MarksByDay lists a project's days, oldest first.
func (s *Store) MarksByDay(ctx context.Context, project string) (days []DayMarks, err error) {
	const query = "SELECT toDate(hour) AS day, toUInt64(sum(marks)) FROM hour_marks WHERE project = ? GROUP BY day ORDER BY day"
	var row DayMarks
	err = s.scan(ctx, query, []any{project}, []any{&row.Day, &row.Marks}, func() error {
		days = append(days, DayMarks{midnight(row.Day), row.Marks})
		return nil
	})
	return days, err
}

// SetPin pins or unpins a trace. It marks the hour of the trace's start, so that its day is sampled anew.
func (s *Store) SetPin(ctx context.Context, project string, id schema.TraceID, start time.Time, pinned bool) error {
	const insert = "INSERT INTO pins (project, trace_id, pinned, changed_at) SELECT ?, toFixedString(unhex(?), 16), ?, now64(6)"
	if err := s.conn.Exec(ctx, insert, project, id.String(), pinned); err != nil {
		return fmt.Errorf("insert into pins: %w", err)
	}
	return s.markHours(ctx, map[projectHour]struct{}{{project, SlotOf(start.UnixNano()).Hour()}: {}})
}

// detailTables is the tables of a trace's detail, which are partitioned by day. Content goes first, so that it is
// never left with no span to show it.
func detailTables() []string { return []string{"contents", "span_logs", "spans"} }

// Thin deletes the spans, log records and content of traces that lie between two times.
func (s *Store) Thin(ctx context.Context, project string, ids []schema.TraceID, from, to time.Time) error {
	known, err := withKnown(ctx, ids)
	if err != nil {
		return err
	}
	// A log record can lie a little outside its trace.
	from, to = from.AddDate(0, 0, -1), to.AddDate(0, 0, 1)
	const days = " AND day BETWEEN toStartOfMonth(toDate(?)) AND toDate(?) AND (day >= toDate(?) OR toDayOfMonth(day) = 1)"
	for _, table := range detailTables() {
		if err := s.deleteByDay(ctx, known, table, project, days, date(from), date(to), date(from)); err != nil {
			return err
		}
	}
	return nil
}

// deleteByDay deletes the known traces from the partitions that have any of them. Each mutation links every part
// of the table anew, so days with few traces share one.
func (s *Store) deleteByDay(ctx, known context.Context, table, project, days string, args ...any) error {
	var day time.Time
	var id string
	found := map[time.Time][]schema.TraceID{}
	query := "SELECT DISTINCT day, trace_id FROM " + table + " WHERE " + ofProject(project) + " AND " + amongKnown + days
	err := s.scan(known, query, args, []any{&day, &id}, func() error {
		found[midnight(day)] = append(found[midnight(day)], schema.TraceID([]byte(id)))
		return nil
	})
	if err != nil {
		return fmt.Errorf("find traces in %s: %w", table, err)
	}
	var mutations [][]string
	shared, room := 0, 0
	for day, ids := range found {
		commands := deleteTraces(inPartition(day), ofProject(project), ids)
		if len(ids) <= room {
			mutations[shared][0], room = mutations[shared][0]+", "+commands[0], room-len(ids)
			continue
		}
		shared, room, mutations = len(mutations), idsPerMutation-len(ids), append(mutations, commands)
	}
	for _, commands := range mutations {
		if err := s.mutate(ctx, table, commands...); err != nil {
			return err
		}
	}
	return nil
}

func date(t time.Time) string { return t.UTC().Format(time.DateOnly) }

// midnight reads a Date, whichever zone the driver gave it.
func midnight(day time.Time) time.Time {
	year, month, dayOfMonth := day.Date()
	return time.Date(year, month, dayOfMonth, 0, 0, 0, 0, time.UTC)
}
