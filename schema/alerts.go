package schema

import "time"

// AlertRecordKind says what a row of alert_records holds. The names are stored.
type AlertRecordKind string

// The kinds of record.
const (
	AlertRecordAlert      AlertRecordKind = "alert"
	AlertRecordEvent      AlertRecordKind = "event"
	AlertRecordDelivery   AlertRecordKind = "delivery"
	AlertRecordSilence    AlertRecordKind = "silence"
	AlertRecordCheckpoint AlertRecordKind = "checkpoint"
)

// AlertRecord is one thing that alerting remembers. Of those with one project, kind and id, the highest version counts.
type AlertRecord struct {
	Project string
	Kind    AlertRecordKind
	ID      string
	Version uint64
	// Rule, Status and Time repeat the parts of Body that records are selected and ordered by.
	Rule, Status string
	Time         time.Time
	Expires      time.Time
	// Body is JSON.
	Body string
}
