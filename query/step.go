package query

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"spanledger/schema"
)

const (
	hourSeconds = 3600
	weekSeconds = 7 * schema.SecondsPerDay
	// mondayShift moves the epoch, a Thursday, back to a Monday.
	mondayShift = 3 * schema.SecondsPerDay
)

// Step is the width of a time bucket. The zero value means no buckets.
//
// Buckets follow the local clock: a day is 23 or 25 hours long when the clocks change, and a week starts on
// Monday. Steps of up to an hour keep their length, so a repeated hour makes two buckets.
type Step struct {
	seconds int64
	month   bool
}

// ParseStep reads a step such as 30s, 5m, 1h, 1d, 1w or 1mo. The empty text is no step.
func ParseStep(text string) (Step, error) {
	text = strings.TrimSpace(text)
	if text == "" || text == "1mo" {
		return Step{month: text != ""}, nil
	}
	seconds, ok := parseSeconds(text)
	if !ok || seconds == 0 || seconds > 366*schema.SecondsPerDay {
		return Step{}, badParam("step", "%.80q is no step: use a form like 30s, 5m, 1h, 1d, 1w or 1mo, up to a year", text)
	}
	return Step{seconds: seconds}, nil
}

// StepOf makes a step of a length, in whole seconds.
func StepOf(length time.Duration) Step { return Step{seconds: max(int64(length/time.Second), 0)} }

// IsZero reports whether there is no step.
func (s Step) IsZero() bool { return s == Step{} }

// wholeHours reports whether a bucket can hold whole hours, which rollups need.
func (s Step) wholeHours() bool { return s.seconds%hourSeconds == 0 }

// followsClock says that a bucket's key is a reading of the local clock, not an instant.
func (s Step) followsClock() bool { return s.month || s.seconds > hourSeconds }

// keySQL maps Unix seconds to the key of their bucket, given SQL for the zone's offset at that time.
func (s Step) keySQL(seconds, offset string) string {
	local, back := "("+seconds+" + "+offset+")", " - "+offset
	if offset == "0" {
		local, back = seconds, ""
	}
	switch {
	case s.month:
		return fmt.Sprintf("toInt64(toUInt16(toStartOfMonth(toDateTime(greatest(%s, 0), 'UTC')))) * %d", local, schema.SecondsPerDay)
	case s.seconds%weekSeconds == 0:
		return fmt.Sprintf("intDiv(%s + %[2]d, %[3]d) * %[3]d - %[2]d", local, mondayShift, s.seconds)
	case s.followsClock():
		return fmt.Sprintf("intDiv(%s, %[2]d) * %[2]d", local, s.seconds)
	default:
		return fmt.Sprintf("intDiv(%s, %[2]d) * %[2]d%[3]s", local, s.seconds, back)
	}
}

// start is the first instant of the bucket with the given key.
func (s Step) start(key int64, location *time.Location) time.Time {
	if s.followsClock() {
		return firstInstant(key, location)
	}
	return time.Unix(key, 0).In(location)
}

// firstInstant is the earliest time at which the local clock reads at least the given Unix seconds. Unlike
// time.Date, it is defined for readings that a change of the clocks skips or repeats.
func firstInstant(reading int64, location *time.Location) time.Time {
	for t := time.Unix(reading-schema.SecondsPerDay, 0).In(location); ; {
		_, offset := t.Zone()
		candidate := time.Unix(max(reading-int64(offset), t.Unix()), 0).In(location)
		if t = nextZoneChange(t); t.IsZero() || candidate.Before(t) {
			return candidate
		}
	}
}

// nextZoneChange is a time after t before which the zone's offset stays the same, or zero if it always does.
func nextZoneChange(t time.Time) time.Time {
	_, end := t.ZoneBounds()
	if !end.IsZero() && !end.After(t) {
		return t.Add(24 * time.Hour) // Go ends the last zone of a leap year a day early.
	}
	return end
}

// zoneOffsets is a location's offsets within a range, each with the Unix seconds at which it starts. They come from Go, so that
// ClickHouse's own zone data cannot disagree with them.
type zoneOffsets struct{ starts, offsets []int64 }

func zoneBetween(location *time.Location, from, to time.Time) (z zoneOffsets) {
	for t := storable(from).In(location); z.starts == nil || !t.IsZero() && t.Before(storable(to)); t = nextZoneChange(t) {
		_, offset := t.Zone()
		z.starts, z.offsets = append(z.starts, t.Unix()), append(z.offsets, int64(offset))
	}
	return z
}

// onTheHour reports whether every local hour is an hour of UTC.
func (z zoneOffsets) onTheHour() bool {
	return every(slices.Concat(z.starts[1:], z.offsets), func(seconds int64) bool { return seconds%hourSeconds == 0 })
}

// offsetSQL returns a function that writes SQL for the offset at some Unix seconds.
func (z zoneOffsets) offsetSQL(args *params) func(seconds string) string {
	if len(z.starts) == 1 {
		return func(string) string { return strconv.FormatInt(z.offsets[0], 10) }
	}
	starts, offsets := args.bind("Array(Int64)", z.starts), args.bind("Array(Int64)", z.offsets)
	return func(seconds string) string {
		return fmt.Sprintf("transform(roundDown(%[1]s, %[2]s), %[2]s, %[3]s, toInt64(0))", seconds, starts, offsets)
	}
}
