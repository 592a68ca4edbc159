package alerts

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"time"

	"spanledger/alerts/notify"
	"spanledger/alerts/state"
	"spanledger/query"
	"spanledger/schema"
	"spanledger/store"
)

// The statuses of stored alerts that are not shown, and of silences.
const (
	statusQuiet     = "quiet"
	statusForgotten = "forgotten"
	statusSet       = "set"
	statusLifted    = "lifted"
)

// forgottenFor is how long the record of a forgotten alert hides the ones that it replaced.
const forgottenFor = 24 * time.Hour

// Event is a notification in the history.
type Event struct {
	state.Notification
	Receivers []string `json:"receivers" doc:"Who was to be told."`
	Silenced  bool     `json:"silenced"`
}

// checkpoint is stored with each evaluation.
type checkpoint struct {
	// Sequence counts evaluations, and is the version of all that one stores: unlike a clock, it never goes back.
	Sequence uint64    `json:"sequence"`
	At       time.Time `json:"at"`
	// Data is how far each project's data was complete.
	Data  map[string]time.Time    `json:"data"`
	Rules map[string]ruleProgress `json:"rules"`
}

// ruleProgress is how a rule's last evaluation went.
type ruleProgress struct {
	Error   string `json:"error,omitempty"`
	Warning string `json:"warning,omitempty"`
	// Cursor is the time before which a trace rule has seen every write.
	Cursor time.Time `json:"cursor,omitzero"`
}

// journal stores and reads alerting's records.
type journal struct {
	store   *store.Store
	reader  *query.Reader
	history func() time.Duration
}

// item is a record with its body not yet encoded.
type item struct {
	schema.AlertRecord
	body any
}

func never() time.Time { return time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC) }

func (j journal) write(ctx context.Context, items ...item) error {
	records := make([]schema.AlertRecord, len(items))
	for i, it := range items {
		body, err := json.Marshal(it.body)
		if err != nil {
			return fmt.Errorf("encode %s %s: %w", it.Kind, it.ID, err)
		}
		records[i] = it.AlertRecord
		records[i].Body = string(body)
	}
	return j.store.WriteAlertRecords(ctx, records)
}

func checkpointItem(c checkpoint) item {
	return item{schema.AlertRecord{
		Project: schema.EveryProject, Kind: schema.AlertRecordCheckpoint, Version: c.Sequence, Time: c.At, Expires: never(),
	}, c}
}

func entryItem(e *state.Entry, c checkpoint) item {
	it := item{schema.AlertRecord{
		Project: e.Project, Kind: schema.AlertRecordAlert, ID: e.AlertID, Version: c.Sequence,
		Rule: e.Rule, Status: statusQuiet, Time: c.At, Expires: never(),
	}, e}
	if e.Forgotten {
		it.Status, it.Expires, it.body = statusForgotten, time.Now().Add(forgottenFor), nil
	} else if e.Active() {
		it.Status, it.Time = string(e.State), e.StartedAt
	}
	return it
}

func (j journal) eventItem(e Event) item {
	return item{schema.AlertRecord{
		Project: e.Project, Kind: schema.AlertRecordEvent, ID: e.ID,
		Rule: e.Rule, Status: string(e.State), Time: e.Timestamp, Expires: time.Now().Add(j.history()),
	}, e}
}

// deliveryItem lets an outcome outrank any number of attempts, so that no replica can reopen a delivery.
func (j journal) deliveryItem(d notify.Delivery) item {
	n := d.Notification
	it := item{schema.AlertRecord{
		Project: n.Project, Kind: schema.AlertRecordDelivery, ID: d.Key(),
		Rule: n.Rule, Status: d.Status, Time: n.Timestamp, Expires: time.Now().Add(j.history()),
	}, d}
	switch d.Status {
	case notify.Delivered:
		it.Version = math.MaxUint64
	case notify.Failed:
		it.Version = math.MaxUint64 - 1
	default:
		it.Version, it.Expires = uint64(max(d.Attempts, 0)), never()
	}
	return it
}

func (j journal) silenceItem(s state.Silence, status string) item {
	it := item{schema.AlertRecord{
		Project: s.Project, Kind: schema.AlertRecordSilence, ID: s.ID,
		Rule: s.Rule, Status: status, Time: s.EndsAt, Expires: s.EndsAt.Add(j.history()),
	}, s}
	if status == statusLifted {
		it.Version = 1
	}
	return it
}

// read decodes the selected records.
func read[T any](ctx context.Context, j journal, req query.AlertRecordsRequest) ([]T, error) {
	records, err := j.reader.AlertRecords(ctx, req)
	if err != nil {
		return nil, fmt.Errorf("read %s records: %w", req.Kind, err)
	}
	bodies := make([]T, len(records))
	for i, record := range records {
		if err := json.Unmarshal([]byte(record.Body), &bodies[i]); err != nil {
			return nil, fmt.Errorf("stored %s %s: %w", record.Kind, record.ID, err)
		}
	}
	return bodies, nil
}

func (j journal) checkpoint(ctx context.Context) (checkpoint, error) {
	found, err := read[checkpoint](ctx, j, query.AlertRecordsRequest{Kind: schema.AlertRecordCheckpoint, Project: schema.EveryProject})
	if len(found) == 0 {
		return checkpoint{}, err
	}
	return found[0], nil
}

// silences reads those that have not ended by the given time. The empty project stands for all.
func (j journal) silences(ctx context.Context, project string, at time.Time) (state.Silences, error) {
	return read[state.Silence](ctx, j, query.AlertRecordsRequest{
		Kind: schema.AlertRecordSilence, Project: project, Statuses: []string{statusSet}, From: at,
	})
}
