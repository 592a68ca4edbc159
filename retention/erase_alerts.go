package retention

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"spanledger/schema"
	"spanledger/store"
)

// alertScrubber takes a subject out of alerts, their history, deliveries and silences. A record that is about the
// subject goes. One that only lists an erased trace stays, without that trace's user and session.
type alertScrubber struct {
	db      *store.Store
	project string
	// labels holds, by name, the values that make a record the subject's.
	labels map[string][]string
	traces map[string]bool
}

func newAlertScrubber(db *store.Store, project string) *alertScrubber {
	return &alertScrubber{db: db, project: project, labels: map[string][]string{}, traces: map[string]bool{}}
}

func (s *alertScrubber) addTraces(ids []schema.TraceID) {
	for _, id := range ids {
		s.traces[id.String()] = true
	}
}

// scrub cleans the records, and returns how many rows needed it.
func (s *alertScrubber) scrub(ctx context.Context) (int, error) {
	hashes, cleaned, err := s.find(ctx)
	if err != nil {
		return 0, err
	}
	return len(hashes), s.db.ReplaceAlertRows(ctx, s.project, hashes, cleaned)
}

func (s *alertScrubber) find(ctx context.Context) (hashes []uint64, cleaned []schema.AlertRecord, err error) {
	err = s.db.AlertRows(ctx, s.project, func(hash uint64, record schema.AlertRecord) error {
		var body any
		decoder := json.NewDecoder(strings.NewReader(record.Body))
		decoder.UseNumber()
		if err := decoder.Decode(&body); err != nil {
			return fmt.Errorf("stored %s %s: %w", record.Kind, record.ID, err)
		}
		about, changed := s.clean(body)
		if about || changed {
			hashes = append(hashes, hash)
		}
		if about || !changed {
			return nil
		}
		encoded, err := json.Marshal(body)
		record.Body = string(encoded)
		cleaned = append(cleaned, record)
		return err
	})
	return hashes, cleaned, err
}

// clean walks decoded JSON, so it needs to know no record's layout.
func (s *alertScrubber) clean(node any) (about, changed bool) {
	children, _ := node.([]any)
	if object, ok := node.(map[string]any); ok {
		labels, _ := object["labels"].(map[string]any)
		about = s.isAbout(labels)
		if id, _ := object["trace_id"].(string); s.traces[id] {
			before := len(object)
			delete(object, "user_id")
			delete(object, "session_id")
			changed = len(object) < before
		}
		children = slices.Collect(maps.Values(object))
	}
	for _, child := range children {
		childAbout, childChanged := s.clean(child)
		about, changed = about || childAbout, changed || childChanged
	}
	return about, changed
}

func (s *alertScrubber) isAbout(labels map[string]any) bool {
	for name, value := range labels {
		if strings.HasPrefix(name, "attr") {
			name = schema.AttrDimension
		}
		if text, _ := value.(string); slices.Contains(s.labels[name], text) {
			return true
		}
	}
	return false
}
