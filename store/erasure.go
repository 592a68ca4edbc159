package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"spanledger/schema"
)

// An erased trace keeps one fragment, with its facts made anonymous, and the summary that is made from it.
const (
	// ErasedFragment is that fragment's hash. Where it exists, no other fragment of the trace counts.
	ErasedFragment = 1
	// ErasedFacts is that summary's Revision.Facts, which outranks every other.
	ErasedFacts = 1 << 31
)

// Forgetting changes whenever data is removed.
type Forgetting struct {
	// Erased counts the ids of erased traces, and Swept is when retention last did anything.
	Erased, Swept int64
}

// Forgetting reads two counters, and is cheap enough for every batch.
func (s *Store) Forgetting(ctx context.Context) (f Forgetting, err error) {
	const query = `SELECT toInt64(count()), assumeNotNull((SELECT toUnixTimestamp64Micro(max(swept_at)) FROM sweeps)) FROM erased_traces`
	if err := s.conn.QueryRow(ctx, query).Scan(&f.Erased, &f.Swept); err != nil {
		return f, fmt.Errorf("check for erasures: %w", err)
	}
	return f, nil
}

// ErasedTraces reads the id of every erased trace.
func (s *Store) ErasedTraces(ctx context.Context, each func(project string, id schema.TraceID)) error {
	var project, id string
	return s.scan(ctx, "SELECT project, trace_id FROM erased_traces", nil, []any{&project, &id}, func() error {
		each(project, schema.TraceID([]byte(id)))
		return nil
	})
}

// Erasure is the record of one erasure. It does not say whose data that was.
type Erasure struct {
	Project, ID, Kind string
	Traces            uint64
	Finished          bool
	ChangedAt         time.Time
}

// RecordErasure writes or replaces the record, timed by the database.
func (s *Store) RecordErasure(ctx context.Context, e Erasure) error {
	const insert = "INSERT INTO erasures (project, id, kind, traces, finished, changed_at) SELECT ?, ?, ?, ?, ?, now64(6)"
	if err := s.conn.Exec(ctx, insert, e.Project, e.ID, e.Kind, e.Traces, e.Finished); err != nil {
		return fmt.Errorf("insert into erasures: %w", err)
	}
	return nil
}

// OpenErasures lists the erasures that were never finished, or only since the given time.
func (s *Store) OpenErasures(ctx context.Context, since time.Time) (open []Erasure, err error) {
	const query = `SELECT project, id, kind, traces, finished, changed_at FROM erasures FINAL
		WHERE NOT finished OR changed_at >= toDateTime(?) ORDER BY changed_at`
	var e Erasure
	err = s.scan(ctx, query, []any{since.Unix()}, []any{&e.Project, &e.ID, &e.Kind, &e.Traces, &e.Finished, &e.ChangedAt}, func() error {
		open = append(open, e)
		return nil
	})
	return open, err
}

// BarTraces adds traces to an erasure. Ingesters drop their spans from then on.
func (s *Store) BarTraces(ctx context.Context, e Erasure, ids []schema.TraceID) error {
	if len(ids) == 0 {
		return nil
	}
	rows := make([][]any, len(ids))
	for i := range ids {
		rows[i] = []any{e.Project, ids[i][:], e.ID}
	}
	return s.insertValues(ctx, "erased_traces", rows...)
}

// TracesOf lists an erasure's traces.
func (s *Store) TracesOf(ctx context.Context, e Erasure) ([]schema.TraceID, error) {
	return s.readIDs(ctx, "SELECT DISTINCT trace_id FROM erased_traces WHERE project = ? AND erasure = ?", e.Project, e.ID)
}

// FragmentsHolding reads a project's fragments whose bytes hold the text.
func (s *Store) FragmentsHolding(ctx context.Context, project, text string, each func(schema.TraceID, string) error) error {
	var id, facts string
	query := "SELECT trace_id, facts FROM fragments WHERE " + ofProject(project) + " AND position(facts, " + literal(text) + ") > 0"
	return s.scan(unlogged(ctx), query, nil, []any{&id, &facts}, func() error { return each(schema.TraceID([]byte(id)), facts) })
}

// HeldSpansHolding reads a project's held spans whose bytes, or whose origin's, hold the text.
func (s *Store) HeldSpansHolding(ctx context.Context, project, text string, each func(id schema.TraceID, origin, span string) error) error {
	var id, origin, span string
	query := fmt.Sprintf(`SELECT trace_id, held.origin, held.span FROM held_spans ARRAY JOIN held
		WHERE %s AND (position(held.span, %[2]s) > 0 OR position(held.origin, %[2]s) > 0)`, ofProject(project), literal(text))
	return s.scan(unlogged(ctx), query, nil, []any{&id, &origin, &span}, func() error { return each(schema.TraceID([]byte(id)), origin, span) })
}

// SummariesNaming lists the traces with any row, replaced ones too, that has the value in user_id or session_id.
func (s *Store) SummariesNaming(ctx context.Context, project, column, value string) ([]schema.TraceID, error) {
	return s.readIDs(unlogged(ctx), "SELECT DISTINCT trace_id FROM traces WHERE "+ofProject(project)+" AND "+column+" = "+literal(value))
}

// SessionsOf lists the sessions of some traces.
func (s *Store) SessionsOf(ctx context.Context, project string, ids []schema.TraceID) ([]string, error) {
	known, err := withKnown(ctx, ids)
	if err != nil {
		return nil, err
	}
	return readColumn[string](known, s, `SELECT DISTINCT session FROM traces
		ARRAY JOIN arrayPushBack(arrayMap(own -> JSONExtractString(own, 'session_id'), calls.context), session_id) AS session
		WHERE session != '' AND `+ofProject(project)+" AND "+amongKnown)
}

// PriceRevisionsOf reads the revision under which each of the traces that has a summary was priced.
func (s *Store) PriceRevisionsOf(ctx context.Context, project string, ids []schema.TraceID) (map[schema.TraceID]uint32, error) {
	known, err := withKnown(ctx, ids)
	if err != nil {
		return nil, err
	}
	query := "SELECT trace_id, argMax(price_revision, row_version) FROM traces WHERE " + ofProject(project) + " AND " + amongKnown + " GROUP BY trace_id"
	id, revision, all := "", uint32(0), map[schema.TraceID]uint32{}
	return all, s.scan(known, query, nil, []any{&id, &revision}, func() error {
		all[schema.TraceID([]byte(id))] = revision
		return nil
	})
}

// AlertRows reads every stored version of a project's alert records, each with a hash for ReplaceAlertRows.
func (s *Store) AlertRows(ctx context.Context, project string, each func(hash uint64, r schema.AlertRecord) error) error {
	const query = "SELECT " + alertRowHash + ", kind, id, version, rule, status, time, expires, body FROM alert_records WHERE project = ?"
	r, hash := schema.AlertRecord{Project: project}, uint64(0)
	into := []any{&hash, (*string)(&r.Kind), &r.ID, &r.Version, &r.Rule, &r.Status, &r.Time, &r.Expires, &r.Body}
	return s.scan(ctx, query, []any{project}, into, func() error { return each(hash, r) })
}

const alertRowHash = "sipHash64(kind, id, body)"

// ReplaceAlertRows writes some records, and then deletes the rows with the given hashes.
func (s *Store) ReplaceAlertRows(ctx context.Context, project string, hashes []uint64, records []schema.AlertRecord) error {
	if err := s.WriteAlertRecords(ctx, records); err != nil {
		return err
	}
	var commands []string
	for some := range slices.Chunk(hashes, idsPerMutation) {
		commands = append(commands, fmt.Sprintf("DELETE WHERE %s AND %s IN %s", ofProject(project), alertRowHash, mustJSON(some)))
	}
	return s.mutate(ctx, "alert_records", commands...)
}
