package cli

import (
	"context"
	"errors"
	"io"

	"spanledger/internal/doctor"
)

// DoctorCmd is `spanledger doctor`.
type DoctorCmd struct {
	KafkaFlags
	ConfigFlags
}

// Run prints the checks, and fails if any did.
func (c *DoctorCmd) Run(ctx context.Context, out io.Writer) error {
	config, err := c.load(c.KafkaFlags)
	if err != nil {
		return err
	}
	if !config.Kafka.Enabled() && config.ClickHouse.DSN == "" {
		return errors.New("nothing to check: name your systems with --kafka and --clickhouse, or with --config")
	}
	report := doctor.Run(ctx, doctor.Options{
		Kafka: config.Kafka, ClickHouseDSN: config.ClickHouse.DSN, ClickHouseTLS: config.ClickHouse.TLS, Dialects: config.Dialects,
	})
	if _, err := io.WriteString(out, report.String()); err != nil || !report.Failed() {
		return err
	}
	return errors.New("some checks failed")
}
