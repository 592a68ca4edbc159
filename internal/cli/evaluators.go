package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"spanledger/evals/online"
	"spanledger/internal/app"
	"spanledger/pipeline"
	"spanledger/query"
	"spanledger/schema"
)

// EvaluatorsCmd groups the commands for online evaluators.
type EvaluatorsCmd struct {
	Check EvaluatorsCheckCmd `cmd:"" help:"Report every mistake in a file's evaluators, with its line."`
	Run   EvaluatorsRunCmd   `cmd:"" help:"Score past traces. What is already judged is left alone, so running it again resumes."`
}

var errNoSettings = errors.New("name the settings file with --config")

// EvaluatorsCheckCmd checks a file without a database, and asks no model.
type EvaluatorsCheckCmd struct {
	File   string `arg:"" optional:"" help:"The file, in place of --config."`
	Config string `help:"YAML settings file." placeholder:"FILE" env:"SPANLEDGER_CONFIG"`
}

// Run lists the evaluators of a file that has no mistakes.
func (c *EvaluatorsCheckCmd) Run(out io.Writer) error {
	path := cmp.Or(c.File, c.Config)
	if path == "" {
		return errNoSettings
	}
	config, loadErr := app.LoadConfig(path)
	definitions, err := config.Evaluators.Check(path)
	if err := errors.Join(loadErr, err); err != nil {
		return err
	}
	for _, d := range definitions {
		what := d.Type
		if d.Model != "" {
			what += " judge on " + d.Model
		}
		_, _ = fmt.Fprintf(out, "%s: %s, scores %.4g%% of traces in project %s", d.Name, what, 100*d.Sample, d.Project)
		if d.Filter != "" {
			_, _ = fmt.Fprintf(out, " where %s", d.Filter)
		}
		_, _ = fmt.Fprintln(out)
	}
	settings := config.Evaluators
	_, err = fmt.Fprintf(out, "No mistakes. Rules: %d, judges: %d, models: %d.\n", len(settings.Rules), len(settings.Judges), len(settings.Models))
	return err
}

// EvaluatorsRunCmd is `spanledger evaluators run`.
type EvaluatorsRunCmd struct {
	Names       []string     `arg:"" optional:"" help:"The evaluators to run. By default all."`
	From        string       `required:"" help:"Start of the range: RFC 3339, a date, Unix seconds or now-7d." placeholder:"TIME"`
	To          string       `default:"now" help:"End of the range." placeholder:"TIME"`
	DryRun      bool         `help:"Count the traces, and ask no model."`
	RetryErrors bool         `help:"Also judge the traces whose judgement ended in an error."`
	Project     *ProjectName `help:"Only this project's evaluators."`
	DataFlags
	ConfigFlags
}

// Run scores the range, and prints what came of it, even if it is interrupted.
func (c *EvaluatorsRunCmd) Run(ctx context.Context, out io.Writer) error {
	if c.Config == "" {
		return errNoSettings
	}
	config, err := c.load(c.DataFlags)
	if err != nil {
		return err
	}
	past := online.Past{Project: c.Project.orAll(), Names: c.Names, DryRun: c.DryRun, RetryErrors: c.RetryErrors}
	if past.From, past.To, err = query.ParseRange(c.From, c.To, time.Now(), nil); err != nil {
		return err
	}
	return app.Run(config, func(p *app.Process) error {
		if err := p.Connect(ctx, app.AnyEngine); err != nil {
			return err
		}
		if err := pipeline.EnsurePrices(ctx, p.Store(), config.Prices); err != nil {
			return err
		}
		manager, err := p.NewEvaluators(schema.DefaultProject)
		if err != nil {
			return err
		}
		bar := newProgress("judging traces")
		past.Progress = bar.show
		results, err := manager.RunPast(ctx, past)
		if bar.clear(); len(results) == 0 {
			return err
		}
		return errors.Join(c.print(out, results, p.Where), err)
	})
}

// print returns an error if any trace was left without a verdict that it could have had.
func (c *EvaluatorsRunCmd) print(out io.Writer, results []online.PastResult, where string) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if c.DryRun {
		_, _ = fmt.Fprintln(table, "project\tevaluator\ttype\ttraces")
		for _, r := range results {
			_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%d\n", r.Project, r.Name, r.Type, r.Due)
		}
		_, _ = fmt.Fprintf(table, "\nThese traces in %s are not judged yet. No model was asked, and nothing was written.\n", where)
		return table.Flush()
	}
	var faults []error
	_, _ = fmt.Fprintln(table, "project\tevaluator\ttraces\tpassed\tfailed\tskipped\terrors\ttokens\tcost_usd")
	for _, r := range results {
		cost := dollars(r.Spend.Cost)
		if r.Spend.UnpricedCalls > 0 {
			cost += fmt.Sprintf(" (%d unpriced calls)", r.Spend.UnpricedCalls)
		}
		_, _ = fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%d\t%d\t%d\t%d\t%s\n", r.Project, r.Name, r.Due, r.Passed, r.Failed, r.Skipped, r.Errors,
			r.Spend.InputTokens+r.Spend.OutputTokens, cost)
		if r.Stopped != "" {
			faults = append(faults, fmt.Errorf("%s stopped early: %s. The same command resumes it", r.Name, r.Stopped))
		}
		if r.Errors > 0 {
			faults = append(faults, fmt.Errorf("%s has errors, the last being: %s. --retry-errors tries them again", r.Name, r.LastError))
		}
	}
	return errors.Join(table.Flush(), errors.Join(faults...))
}
