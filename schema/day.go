package schema

import "time"

// SecondsPerDay is the length of every day in Unix time.
const SecondsPerDay = 24 * 60 * 60

// SlotSeconds is the length of a slot: the part of an hour by which summaries are ordered.
const SlotSeconds = 5 * 60

// dailyPartitionDays is how old a span may be on arrival and still get its own day's partition.
const dailyPartitionDays = 62

// PartitionDay is the day under which a span's detail is stored: the day on which it started or, for a span
// that arrives very old, the first of that month. So a wild clock can make only a bounded number of partitions.
func PartitionDay(start, now time.Time) time.Time {
	// Every span comes this way, and whole seconds are cheaper than the time package's arithmetic.
	seconds := start.Unix()
	if now.Unix()-seconds > dailyPartitionDays*SecondsPerDay {
		return EarliestPartitionDay(start)
	}
	return time.Unix(seconds-seconds%SecondsPerDay, 0).UTC()
}

// MayBeInMonthPartition reports whether a span that has arrived by now can be stored under the first of its month. It
// allows for an ingester's clock that was days ahead.
func MayBeInMonthPartition(start, now time.Time) bool {
	return now.Unix()-start.Unix() > (dailyPartitionDays-7)*SecondsPerDay
}

// EarliestPartitionDay is the lower bound of PartitionDay, whenever the span arrived.
func EarliestPartitionDay(start time.Time) time.Time {
	year, month, _ := start.UTC().Date()
	return time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)
}
