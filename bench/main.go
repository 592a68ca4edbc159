// Command bench measures Spanledger beside the OpenTelemetry Collector, on one Kafka and one ClickHouse, and prints
// the figures as Markdown. docs/performance.md describes the method.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"

	"github.com/alecthomas/kong"

	"spanledger/internal/engine"
)

type options struct {
	Only    []string `help:"Parts to run." enum:"empty,interfaces,traces,lookup,questions,full,latency,queries" default:"empty,interfaces,traces,lookup,questions,full,latency,queries"`
	Shapes  []string `help:"Workloads to ingest." default:"metadata,chat,coding,shared,research"`
	Keys    []string `help:"Kinds of Kafka record." enum:"unkeyed,keyed" default:"unkeyed,keyed"`
	Scale   float64  `help:"Multiplies the size of each workload." default:"1"`
	History int64    `help:"Spans in the full database, over 30 days. The questions use the first tenth." default:"100000000"`
	Seed    uint64   `help:"Seed of all traffic." default:"1"`
	NoPeer  bool     `help:"Leave the Collector out."`
	Dir     string   `help:"Keep the data here, and reuse the full database that an earlier run left." type:"path"`
}

func main() {
	engine.RunChildIfAsked()
	var o options
	kong.Parse(&o, kong.Name("bench"))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options) error {
	r, err := newRig(ctx, o)
	defer r.close()
	if err != nil {
		return err
	}
	for _, part := range []struct {
		name string
		run  func(context.Context) error
	}{
		{"empty", r.ingestIntoEmpty}, {"interfaces", r.interfaces}, {"traces", r.traces}, {"lookup", r.lookup}, {"questions", r.questions},
		{"full", r.ingestIntoFull}, {"latency", r.latency}, {"queries", r.queries},
	} {
		if slices.Contains(o.Only, part.name) {
			if err := part.run(ctx); err != nil {
				return fmt.Errorf("%s: %w", part.name, err)
			}
		}
	}
	return nil
}
