package app

import (
	"context"
	"fmt"
	"io"
	"time"

	"spanledger/internal/demo"
	"spanledger/pipeline/intake"
)

// demoProject keeps made-up spans apart from real ones.
const demoProject = "demo"

// startDemo feeds the pipeline directly, never Kafka, and returns once the week is loaded. The week is fixed at the
// first start, so a later one sends the same spans again and fills the gap.
func (p *Process) startDemo(ctx context.Context, sink intake.Sink, out io.Writer) error {
	stored, err := p.store.Remember(ctx, "demo_anchor", time.Now().UTC().Format(time.RFC3339))
	if err != nil {
		return err
	}
	anchor, err := time.Parse(time.RFC3339, stored)
	if err != nil {
		return err
	}
	_, _ = fmt.Fprintln(out, "Loading the demo week. Its incidents:")
	for _, incident := range demo.Incidents(anchor) {
		_, _ = fmt.Fprintf(out, "  %s  %s\n", incident.From.Local().Format("Mon 15:04"), incident.Description)
	}
	loaded, done := context.WithCancel(ctx)
	p.start(func(ctx context.Context) error {
		defer done()
		return demo.Run(ctx, sink, demoProject, anchor, done)
	})
	<-loaded.Done()
	return nil
}
