package schema

import "time"

// EveryProject stands for the project of a source that feeds all of them.
const EveryProject = "*"

// NoPartition marks a source that is a process, and not a Kafka partition.
const NoPartition = -1

// How long a source may be silent, while others report, before it no longer holds the watermark back.
const (
	// ProcessRetiresAfter is short, since a process that is gone has acknowledged nothing that is not stored.
	ProcessRetiresAfter = 10 * time.Second
	// PartitionRetiresAfter is well above the time in which a group hands on a dead member's partitions.
	PartitionRetiresAfter = 5 * time.Minute
)

// SourceProgress is the latest report on one Kafka partition, or on one ingester's receiver or consumer.
type SourceProgress struct {
	Project string `json:"-"`
	// Source is "kafka" or "otlp".
	Source    string `json:"source"`
	Topic     string `json:"topic,omitempty"`
	Partition int32  `json:"partition"`
	// Instance names the ingester that reported.
	Instance string `json:"instance"`
	// Watermark is a time such that every record that arrived before it is visible. It is zero when unknown.
	Watermark time.Time `json:"watermark,omitzero"`
	// Lag is the number of Kafka records that are not yet visible.
	Lag       int64     `json:"lag_records"`
	Heartbeat time.Time `json:"heartbeat"`
}

// Progress says how far ingestion has got. Both times are zero if no ingester has ever reported.
type Progress struct {
	// Watermark is the earliest of the sources' watermarks. It stands still while ingestion does.
	Watermark time.Time `json:"watermark,omitzero"`
	Lag       int64     `json:"lag_records"`
	// Heartbeat is the latest report of any ingester. They report about once a second.
	Heartbeat time.Time        `json:"heartbeat,omitzero"`
	Sources   []SourceProgress `json:"sources,omitempty"`
}

// SumProgress combines the reports of the sources that are not retired. Silence is measured from the newest
// report and not from now, so that the last sources to report are never retired.
func SumProgress(reports []SourceProgress) Progress {
	var sum Progress
	for _, report := range reports {
		if report.Heartbeat.After(sum.Heartbeat) {
			sum.Heartbeat = report.Heartbeat
		}
	}
	for _, report := range reports {
		patience := PartitionRetiresAfter
		if report.Partition == NoPartition {
			patience = ProcessRetiresAfter
		}
		if sum.Heartbeat.Sub(report.Heartbeat) > patience {
			continue
		}
		if len(sum.Sources) == 0 || report.Watermark.Before(sum.Watermark) {
			sum.Watermark = report.Watermark
		}
		sum.Lag += report.Lag
		sum.Sources = append(sum.Sources, report)
	}
	return sum
}
