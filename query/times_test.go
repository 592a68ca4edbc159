package query

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"spanledger/internal/testdb"
)

func zone(t *testing.T, name string) *time.Location {
	t.Helper()
	location, err := ParseLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return location
}

func TestParseTime(t *testing.T) {
	now := time.Date(2026, 5, 10, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"now": "2026-05-10T12:00:00Z", " now-24h ": "2026-05-09T12:00:00Z", "now-1w2d": "2026-05-01T12:00:00Z",
		"now+90m": "2026-05-10T13:30:00Z", "now 1h": "2026-05-10T13:00:00Z",
		"0": "1970-01-01T00:00:00Z", "1700000000.25": "2023-11-14T22:13:20.25Z",
		"2026-01-02T03:04:05.5+01:00": "2026-01-02T02:04:05.5Z", "2026-01-02T03:04:05 01:00": "2026-01-02T02:04:05Z",
		"2026-01-02t03:04:05z": "2026-01-02T03:04:05Z", "2026-01-02 03:04": "2026-01-02T06:04:00Z",
		"2026-01-02": "2026-01-02T03:00:00Z",
		"2026-09-06": "2026-09-06T04:00:00Z", // Santiago skips this midnight.
	} {
		if got, err := ParseTime("from", text, now, zone(t, "America/Santiago")); err != nil || got.UTC().Format(time.RFC3339Nano) != want {
			t.Errorf("%q: got %v, %v, want %s", text, got.UTC(), err, want)
		}
	}
	for _, text := range []string{"", "yesterday", "now-", "now-5", "now-1y", "2026-02-30", "1700000000000", "NaN"} {
		_, err := ParseTime("to", text, now, nil)
		if problem, ok := errors.AsType[*ParamError](err); !ok || problem.Param != "to" {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestParseRange(t *testing.T) {
	now := time.Unix(1e9, 0)
	if from, to, err := ParseRange("", "", now, nil); err != nil || !to.Equal(now) || to.Sub(from) != DefaultRange {
		t.Errorf("got %v, %v, %v", from, to, err)
	}
	if _, _, err := ParseRange("now", "now-1h", now, nil); err == nil {
		t.Error("a backwards range was accepted")
	}
}

func TestBadStepsAndZonesAreRefused(t *testing.T) {
	for _, text := range []string{"0s", "5", "-1h", "1.5h", "2mo", "999999w", "hour"} {
		if _, err := ParseStep(text); err == nil {
			t.Errorf("the step %q was accepted", text)
		}
	}
	for _, name := range []string{"Local", "Mars/Olympus", "+02:00"} {
		if _, err := ParseLocation(name); err == nil {
			t.Errorf("the zone %q was accepted", name)
		}
	}
}

func TestBucketsFollowTheLocalClock(t *testing.T) {
	conn := testdb.Open(t)
	for _, test := range []struct{ zone, step, at, want string }{
		{"Europe/Berlin", "1d", "2026-03-29T23:59:59+02:00", "2026-03-29T00:00:00+01:00"},
		{"Europe/Berlin", "1d", "2026-10-25T23:59:59+01:00", "2026-10-25T00:00:00+02:00"},
		{"Europe/Berlin", "1h", "2026-10-25T02:30:00+02:00", "2026-10-25T02:00:00+02:00"},
		{"Europe/Berlin", "1h", "2026-10-25T02:30:00+01:00", "2026-10-25T02:00:00+01:00"},
		{"Europe/Berlin", "2h", "2026-10-25T03:30:00+01:00", "2026-10-25T02:00:00+02:00"},
		{"Europe/Berlin", "2h", "2026-03-29T03:30:00+02:00", "2026-03-29T03:00:00+02:00"},
		{"Europe/Berlin", "1w", "2026-03-29T23:00:00+02:00", "2026-03-23T00:00:00+01:00"},
		{"Europe/Berlin", "1mo", "2026-04-01T00:00:00+02:00", "2026-04-01T00:00:00+02:00"},
		{"Europe/Berlin", "1d", "2040-12-31T12:00:00+01:00", "2040-12-31T00:00:00+01:00"},
		{"America/Santiago", "1d", "2026-09-06T12:00:00-03:00", "2026-09-06T01:00:00-03:00"},
		{"America/Havana", "1d", "2026-11-01T00:30:00-05:00", "2026-11-01T00:00:00-04:00"},
		{"Asia/Kathmandu", "1h", "2026-01-01T00:10:00+05:45", "2026-01-01T00:00:00+05:45"},
		{"Australia/Lord_Howe", "1d", "2026-10-04T23:59:00+11:00", "2026-10-04T00:00:00+10:30"},
	} {
		var args params
		var key int64
		location := zone(t, test.zone)
		step, _ := ParseStep(test.step)
		at, _ := time.Parse(time.RFC3339, test.at)
		seconds := fmt.Sprintf("materialize(toInt64(%d))", at.Unix())
		offset := zoneBetween(location, time.Time{}, time.Unix(1e11, 0)).offsetSQL(&args)
		if err := conn.QueryRow(t.Context(), "SELECT "+step.keySQL(seconds, offset(seconds)), args.list()...).Scan(&key); err != nil {
			t.Fatal(err)
		}
		if got := step.start(key, location).Format(time.RFC3339); got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}
