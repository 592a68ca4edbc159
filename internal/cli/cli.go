// Package cli is the command lines of the three binaries.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"spanledger/internal/app"
	"spanledger/internal/engine"
)

// Spanledger is the command line of bin/spanledger.
type Spanledger struct {
	Up         UpCmd         `cmd:"" help:"Run the ingester and the API in one process, on an embedded ClickHouse."`
	Import     ImportCmd     `cmd:"" help:"Load OTLP files."`
	Query      QueryCmd      `cmd:"" help:"Print a metrics query as a table."`
	Trace      TraceCmd      `cmd:"" help:"Print a trace's tree."`
	Diff       DiffCmd       `cmd:"" help:"Compare two traces, step by step."`
	Gate       GateCmd       `cmd:"" help:"Check an eval run against a baseline. Exits 1 for a regression, and 2 if it cannot tell."`
	Export     ExportCmd     `cmd:"" help:"Print stored data in a form that other tools read."`
	Alerts     AlertsCmd     `cmd:"" help:"Check, backtest and try alert rules."`
	Evaluators EvaluatorsCmd `cmd:"" help:"Check online evaluators, or run them over past traces."`
	Doctor     DoctorCmd     `cmd:"" help:"Check your own Kafka and ClickHouse, without changing either."`
	Grafana    GrafanaCmd    `cmd:"" help:"Print Grafana's data source for the embedded ClickHouse."`
	Reprice    RepriceCmd    `cmd:"" help:"Apply the current prices to past traces."`
	Retention  RetentionCmd  `cmd:"" help:"Show what the retention policies keep, or apply them."`
	Keys       KeysCmd       `cmd:"" help:"Make, list and revoke API keys."`
	Erase      EraseCmd      `cmd:"" help:"Remove a user, a session or a trace from every table, for good."`
}

// Main runs one of the command lines, and exits. A first signal stops the command cleanly, and a second at once.
func Main(name, description string, grammar any) {
	engine.RunChildIfAsked()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)

	var common struct {
		Version kong.VersionFlag `help:"Print the version."`
	}
	parser := kong.Must(grammar, kong.Name(name), kong.Description(description), kong.Embed(&common),
		kong.Vars{"version": app.Version()}, kong.ShortUsageOnError(), kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.BindTo(ctx, (*context.Context)(nil)), kong.BindTo(os.Stdout, (*io.Writer)(nil)))
	command, err := parser.Parse(os.Args[1:])
	parser.FatalIfErrorf(usageError(err))
	if err := command.Run(); err != nil {
		if errors.Is(err, context.Canceled) {
			err = errors.New("interrupted")
		}
		fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
		if own, ok := errors.AsType[exitError](err); ok {
			os.Exit(own.code)
		}
		os.Exit(1)
	}
}
