package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"spanledger/internal/apiclient"
	"spanledger/internal/app"
	"spanledger/retention"
)

// RetentionCmd is `spanledger retention`.
type RetentionCmd struct {
	DryRun bool `xor:"mode" help:"Show what the policies would keep, and change nothing. This is the default."`
	Apply  bool `xor:"mode" help:"Apply the policies now, as ingesters do at retention.interval."`
	DataFlags
	ConfigFlags
}

// Run prints what each project's policy keeps, and applies it if asked.
func (c *RetentionCmd) Run(ctx context.Context, out io.Writer) error {
	config, err := c.load(c.DataFlags)
	if err != nil {
		return err
	}
	if len(config.Retention.Projects) == 0 {
		return errors.New("the settings have no retention.projects, so nothing is deleted: name a file that has with --config")
	}
	return app.Run(config, func(p *app.Process) error {
		if err := p.Connect(ctx, app.AnyEngine); err != nil {
			return err
		}
		keeper, err := p.NewKeeper(nil)
		if err != nil {
			return err
		}
		projects, err := p.Store().Projects(ctx)
		if err != nil {
			return err
		}
		now := time.Now()
		for _, project := range projects {
			run, err := keeper.DryRun(ctx, project, keeper.Policy(project), now)
			if err != nil {
				return err
			}
			printDryRun(out, project, run)
		}
		for _, named := range slices.Sorted(maps.Keys(config.Retention.Projects)) {
			if named != retention.OtherProjects && !slices.Contains(projects, named) {
				_, _ = fmt.Fprintf(out, "Project %s has a policy and no data. Check its spelling.\n", named)
			}
		}
		_, _ = fmt.Fprintf(out, "For sampling, a trace is due once it is old enough and has not changed or been imported for %s (retention.grace).\n", config.Retention.Grace)
		verdict := "Nothing was deleted from %s.\n"
		if c.Apply {
			if err := keeper.Sweep(ctx, now); err != nil {
				return err
			}
			verdict = "The policies have been applied to %s.\n"
		}
		_, err = fmt.Fprintf(out, verdict, p.Where)
		return err
	})
}

func printDryRun(out io.Writer, project string, run retention.DryRun) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintf(table, "Project %s\n", apiclient.Printable(project))
	if len(run.Sampling) > 0 {
		_, _ = fmt.Fprintf(table, "  after %s\trule\ttraces\tspans\ttraces_due\tspans_due\n", run.Policy.Sample.After)
	}
	for _, v := range run.Sampling {
		fate := "thin"
		if v.Kept {
			fate = "keep"
		}
		rule := strings.Join(strings.Fields(v.Rule), " ")
		_, _ = fmt.Fprintf(table, "  %s\t%s\t%d\t%d\t%d\t%d\n", fate, rule, v.All.Traces, v.All.Spans, v.Due.Traces, v.Due.Spans)
	}
	for _, limit := range run.Limits {
		_, _ = fmt.Fprintf(table, "  Deletes the %s of %d traces, which started before %s.\n", limit.What, limit.Traces, limit.Before.Format(time.DateOnly))
	}
	if len(run.Sampling)+len(run.Limits) == 0 {
		_, _ = fmt.Fprintln(table, "  Keeps everything.")
	}
	_, _ = fmt.Fprintln(table)
	_ = table.Flush()
}
