package query

import (
	"context"
	"fmt"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"spanledger/schema"
)

// AlertRecordsRequest selects records of one kind. A field that is left out selects all.
type AlertRecordsRequest struct {
	Kind              schema.AlertRecordKind
	Project, ID, Rule string
	Statuses          []string
	From, To          time.Time
	// AfterTime and AfterID name the last record of the page before.
	AfterTime time.Time
	AfterID   string
	Limit     int
}

// AlertRecords reads the current version of each selected record, latest first.
func (r *Reader) AlertRecords(ctx context.Context, req AlertRecordsRequest) (records []schema.AlertRecord, err error) {
	var args params
	where := []string{"kind = " + args.text(string(req.Kind))}
	for _, test := range [][2]string{{"project", req.Project}, {"id", req.ID}, {"rule", req.Rule}} {
		if test[1] != "" {
			where = append(where, test[0]+" = "+args.text(test[1]))
		}
	}
	if req.Statuses != nil {
		where = append(where, "status IN "+args.bind("Array(String)", req.Statuses))
	}
	if !req.From.IsZero() {
		where = append(where, "time >= "+args.time(req.From))
	}
	if !req.To.IsZero() {
		where = append(where, "time < "+args.time(req.To))
	}
	if req.AfterID != "" {
		where = append(where, fmt.Sprintf("(time < %[1]s OR time = %[1]s AND id < %[2]s)", args.time(req.AfterTime), args.text(req.AfterID)))
	}
	sql := "SELECT project, id, version, time, body FROM alert_records FINAL WHERE " + allOf(where) + " ORDER BY time DESC, id DESC"
	if req.Limit > 0 {
		sql += fmt.Sprintf(" LIMIT %d", req.Limit)
	}
	err = r.each(ctx, sql, &args, func(rows driver.Rows) error {
		record := schema.AlertRecord{Kind: req.Kind}
		err := rows.Scan(&record.Project, &record.ID, &record.Version, &record.Time, &record.Body)
		records = append(records, record)
		return err
	})
	return records, err
}

// HourMarks counts the writes to each hour of a project since from, by Unix seconds. While the counts of some hours
// stay the same, so do their measures.
func (r *Reader) HourMarks(ctx context.Context, project string, from time.Time) (map[int64]uint64, error) {
	var args params
	sql := fmt.Sprintf("SELECT toInt64(hour), toUInt64(sum(marks)) FROM hour_marks WHERE project = %s AND hour >= toStartOfHour(%s) GROUP BY hour",
		args.text(project), args.time(from))
	marks := map[int64]uint64{}
	return marks, r.each(ctx, sql, &args, func(rows driver.Rows) error {
		var hour int64
		var count uint64
		err := rows.Scan(&hour, &count)
		marks[hour] = count
		return err
	})
}

// LastErasure is when an erasure in any project last began or finished, in Unix microseconds.
func (r *Reader) LastErasure(ctx context.Context) (at int64, err error) {
	err = r.each(ctx, "SELECT "+micros("max(changed_at)")+" FROM erasures", nil, func(rows driver.Rows) error { return rows.Scan(&at) })
	return at, err
}

// MaxRows is the most rows in one answer.
func (r *Reader) MaxRows() int { return r.config.MaxRows }
