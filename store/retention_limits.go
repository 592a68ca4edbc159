package store

import (
	"context"
	"fmt"
	"time"

	"spanledger/schema"
)

// ExpireContent deletes the content of the days before a midnight. Status messages go too, as they often quote it.
func (s *Store) ExpireContent(ctx context.Context, project string, before time.Time) error {
	if err := s.expire(ctx, "contents", "DELETE", "1", project, before); err != nil {
		return err
	}
	return s.expire(ctx, "spans", "UPDATE status_message = ''", "status_message != ''", project, before)
}

// ExpireSpans deletes all detail of the days before a midnight.
func (s *Store) ExpireSpans(ctx context.Context, project string, before time.Time) error {
	for _, table := range detailTables() {
		if err := s.expire(ctx, table, "DELETE", "1", project, before); err != nil {
			return err
		}
	}
	return nil
}

// expire changes the rows that meet a condition, in each partition that holds only older spans. The first day of
// a month can hold late arrivals from the whole month, and then waits for the newest of them.
func (s *Store) expire(ctx context.Context, table, change, condition, project string, before time.Time) error {
	query := fmt.Sprintf(`SELECT DISTINCT day FROM %[1]s WHERE %[2]s AND %[3]s AND day < toDate('%[4]s') AND day GLOBAL NOT IN (
		SELECT day FROM spans WHERE %[2]s AND day = toStartOfMonth(toDate('%[4]s')) AND start >= toDateTime64('%[4]s', 9, 'UTC') LIMIT 1)`,
		table, ofProject(project), condition, date(before))
	days, err := readColumn[time.Time](ctx, s, query)
	if err != nil {
		return fmt.Errorf("find the days to expire in %s: %w", table, err)
	}
	for _, day := range days {
		command := fmt.Sprintf("%s %s WHERE %s AND %s", change, inPartition(midnight(day)), ofProject(project), condition)
		if err := s.mutate(ctx, table, command); err != nil {
			return err
		}
	}
	return nil
}

// ExpireSummaries deletes the summaries and facts of the traces in which everything started before a midnight.
// resumed says that an earlier attempt may have stopped between deleting and marking.
func (s *Store) ExpireSummaries(ctx context.Context, project string, before time.Time, resumed bool) error {
	older := fmt.Sprintf(" < toDateTime(%d)", before.Unix())
	// Scores never keep a trace, and a trace keeps the scores that came before it.
	spared, err := s.readIDs(ctx, "SELECT trace_id FROM fragments WHERE "+ofProject(project)+
		" GROUP BY bucket, trace_id HAVING min(least(first_slot, last_slot))"+older+
		" AND NOT maxIf(last_slot, first_slot <= last_slot)"+older+" SETTINGS optimize_aggregation_in_order = 1")
	if err != nil {
		return fmt.Errorf("find the traces that cross %s: %w", date(before), err)
	}
	known, err := withKnown(ctx, spared)
	if err != nil {
		return err
	}
	source := "traces WHERE NOT " + amongKnown + " AND "
	if resumed {
		source = "hour_marks WHERE "
	}
	hours, err := readColumn[uint32](known, s, "SELECT DISTINCT toUInt32(hour) FROM "+source+ofProject(project)+" AND hour"+older)
	if err != nil {
		return fmt.Errorf("find the hours to expire: %w", err)
	}
	touched := map[projectHour]struct{}{}
	for _, hour := range hours {
		touched[projectHour{project, Hour(hour)}] = struct{}{}
	}
	if err := s.markHours(ctx, touched); err != nil {
		return err
	}
	if err := s.deleteExcept(ctx, "traces", ofProject(project)+" AND hour"+older, spared); err != nil {
		return err
	}
	if err := s.markHours(ctx, touched); err != nil {
		return err
	}
	return s.deleteExcept(ctx, "fragments", ofProject(project)+" AND last_slot"+older, spared)
}

func (s *Store) deleteExcept(ctx context.Context, table, condition string, spared []schema.TraceID) error {
	known, err := withKnown(ctx, spared)
	if err != nil {
		return err
	}
	if rows, err := s.count(known, table, condition+" AND NOT "+amongKnown); err != nil || rows == 0 {
		return err
	}
	if len(spared) > 0 {
		condition += " AND trace_id NOT IN " + idList(spared)
	}
	return s.mutate(ctx, table, "DELETE WHERE "+condition)
}

func (s *Store) count(ctx context.Context, table, condition string) (rows uint64, err error) {
	if err := s.conn.QueryRow(ctx, "SELECT count() FROM "+table+" WHERE "+condition).Scan(&rows); err != nil {
		return 0, fmt.Errorf("count rows of %s: %w", table, err)
	}
	return rows, nil
}
