// Package doctor checks whether a team's own Kafka and ClickHouse will do. It only reads: it joins no group,
// commits nothing and creates nothing.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"spanledger/internal/database"
	"spanledger/internal/tlsconfig"
	"spanledger/pipeline/dialect"
	"spanledger/pipeline/kafka"
)

// patience bounds the checks of one system.
const patience = 45 * time.Second

// Options names what is checked. A system that is not configured is skipped.
type Options struct {
	Kafka         kafka.Config
	ClickHouseDSN string
	ClickHouseTLS tlsconfig.Config
	Dialects      dialect.Config
}

// Status is the outcome of a check.
type Status string

// The outcomes.
const (
	OK      Status = "ok"
	Skipped Status = "skip"
	Warning Status = "warn"
	Failure Status = "FAIL"
)

// Check is one finding. Fix is set for every warning and failure.
type Check struct {
	Status Status
	Name   string
	Detail string
	Fix    string
}

// Report is the checks in the order in which they ran.
type Report []Check

// Run runs every check.
func Run(ctx context.Context, options Options) Report {
	var report Report
	report.checkClickHouse(ctx, database.Config{DSN: options.ClickHouseDSN, TLS: options.ClickHouseTLS})
	report.checkKafka(ctx, options)
	return report
}

// Failed reports whether anything would keep Spanledger from working.
func (r Report) Failed() bool {
	return slices.ContainsFunc(r, func(c Check) bool { return c.Status == Failure })
}

// String is the report as lines of text.
func (r Report) String() string {
	var lines []string
	for _, check := range r {
		lines = append(lines, fmt.Sprintf("%-5s %s: %s", check.Status, check.Name, check.Detail))
		if check.Fix != "" {
			lines = append(lines, "      fix: "+check.Fix)
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

func (r *Report) add(status Status, name, detail, fix string) {
	*r = append(*r, Check{Status: status, Name: name, Detail: detail, Fix: fix})
}

func (r *Report) ok(name, format string, args ...any) {
	r.add(OK, name, fmt.Sprintf(format, args...), "")
}
