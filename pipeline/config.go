package pipeline

import (
	"errors"
	"time"
)

// Config sizes batches, and says how long ordinary spans wait for an AI span.
type Config struct {
	FlushInterval time.Duration `yaml:"flush_interval" help:"Least time between two batches that are not full. After a slow write, one from Kafka alone waits up to twice this."`
	BatchSpans    int           `yaml:"batch_spans" help:"Spans and log records at which a batch is full."`
	BatchBytes    int           `yaml:"batch_bytes" help:"Bytes of text to store at which a batch is full. Two batches are in memory at once."`
	HoldOrdinary  time.Duration `yaml:"hold_ordinary" help:"How long spans of a trace with no AI span are kept, in case one joins them."`
}

// DefaultConfig suits both a laptop and a backlog.
func DefaultConfig() Config {
	return Config{
		FlushInterval: 250 * time.Millisecond,
		BatchSpans:    100_000,
		BatchBytes:    32 << 20,
		HoldOrdinary:  24 * time.Hour,
	}
}

// Validate checks that every setting is positive.
func (c Config) Validate() error {
	if c.FlushInterval <= 0 || c.BatchSpans <= 0 || c.BatchBytes <= 0 || c.HoldOrdinary <= 0 {
		return errors.New("pipeline: flush_interval, batch_spans, batch_bytes and hold_ordinary must be above zero")
	}
	return nil
}
