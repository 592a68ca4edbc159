package schema

import "time"

// dailyPartitionAge is how old a span may be on arrival and still get its own day's partition.
const dailyPartitionAge = 62 * 24 * time.Hour

// PartitionDay is the day under which a span's detail is stored: the day on which it started or, for a span
// that arrives very old, the first of that month. So a wild clock can make only a bounded number of partitions.
func PartitionDay(start, now time.Time) time.Time {
	if now.Sub(start) > dailyPartitionAge {
		return EarliestPartitionDay(start)
	}
	return start.UTC().Truncate(24 * time.Hour)
}

// EarliestPartitionDay is the lower bound of PartitionDay, whenever the span arrived.
func EarliestPartitionDay(start time.Time) time.Time {
	year, month, _ := start.UTC().Date()
	return time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)
}
