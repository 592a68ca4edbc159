package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"spanledger/schema"
)

// explainedPage is how many fragments are rewritten for each pass over the table.
const explainedPage = 100_000

// ExpireExplanations takes the explanations of scores out of the facts and summaries of the days before a midnight.
// rewrite gives a fragment's facts without them, and a hash for those.
func (s *Store) ExpireExplanations(ctx context.Context, project string, before time.Time, rewrite func(facts string) ([]byte, uint64, error)) error {
	older := fmt.Sprintf(" < toDateTime(%d)", before.Unix())
	for more := true; more; {
		rewritten, err := s.rewriteExplained(ctx, project, ofProject(project)+" AND explained AND last_slot"+older, rewrite)
		if err != nil {
			return fmt.Errorf("rewrite the facts that have explanations: %w", err)
		}
		more = rewritten == explainedPage
	}
	// Quotes are escaped inside JSON text, so only the key itself can match.
	const key = `,"explanation":"`
	explained := fmt.Sprintf("%s AND hour%s AND notEmpty(packed_scores) AND position(details, %s) > 0", ofProject(project), older, literal(key))
	if rows, err := s.count(ctx, "traces", explained); err != nil || rows == 0 {
		return err
	}
	return s.mutate(ctx, "traces", "UPDATE details = replaceRegexpAll(details, "+literal(key+`(?:[^"\\]|\\.)*"`)+", '') WHERE "+explained)
}

// rewriteExplained writes the new fragments before it deletes the old ones, so that no reader misses a fact.
func (s *Store) rewriteExplained(ctx context.Context, project, condition string, rewrite func(string) ([]byte, uint64, error)) (int, error) {
	var (
		id, facts   string
		hash        uint64
		first, last uint32
		hashes      []uint64
	)
	rows := NewFragmentRows()
	query := fmt.Sprintf("SELECT trace_id, hash, toUInt32(first_slot), toUInt32(last_slot), facts FROM fragments WHERE %s LIMIT %d", condition, explainedPage)
	err := s.scan(ctx, query, nil, []any{&id, &hash, &first, &last, &facts}, func() error {
		encoded, newHash, err := rewrite(facts)
		rows.Append(project, FragmentKey{schema.TraceID([]byte(id)), newHash}, Slot(first), Slot(last), encoded)
		hashes = append(hashes, hash)
		return err
	})
	if err != nil || len(hashes) == 0 {
		return 0, err
	}
	if err := s.Insert(ctx, rows); err != nil {
		return 0, err
	}
	var commands []string
	for some := range slices.Chunk(hashes, idsPerMutation) {
		commands = append(commands, fmt.Sprintf("DELETE WHERE %s AND hash IN %s", condition, mustJSON(some)))
	}
	return len(hashes), s.mutate(ctx, "fragments", commands...)
}
