package store

import (
	"testing"
	"time"

	"spanledger/internal/testdb"
	"spanledger/schema"
)

func TestPagesOfAnHourHoldEachTraceOnce(t *testing.T) {
	const count = 60
	db, rows, hour := New(testdb.Open(t)), NewTraceRows(), time.Date(2026, 5, 1, 9, 0, 0, 0, time.UTC)
	for i := range count {
		// Later slots have lower ids.
		start := hour.Add(time.Duration(i) * time.Minute).UnixNano()
		rows.Append(schema.DefaultProject, &schema.Trace{ID: schema.TraceID{byte(count - i)}, Start: start, End: start}, Revision{Facts: 1})
	}
	if err := db.WriteTraces(t.Context(), rows); err != nil {
		t.Fatal(err)
	}
	selection := TraceSelection{From: hour, To: hour.Add(time.Hour), PricedBefore: 1}
	seen, after := map[schema.TraceID]bool{}, PricedTrace{}
	for {
		page, err := db.PricedTraces(t.Context(), selection, TraceHour{Project: schema.DefaultProject, Hour: Hour(hour.Unix())}, after, 7)
		if err != nil {
			t.Fatal(err)
		}
		if len(page) == 0 {
			break
		}
		for _, after = range page {
			if seen[after.ID] {
				t.Fatalf("trace %s came twice", after.ID)
			}
			seen[after.ID] = true
		}
	}
	if len(seen) != count {
		t.Errorf("the pages held %d traces of %d", len(seen), count)
	}
}
