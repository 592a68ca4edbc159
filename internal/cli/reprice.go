package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"text/tabwriter"
	"time"

	"spanledger/internal/app"
	"spanledger/pipeline"
	"spanledger/pipeline/price"
	"spanledger/query"
	"spanledger/schema"
	"spanledger/store"
)

// RepriceCmd is `spanledger reprice`.
type RepriceCmd struct {
	From    string       `required:"" help:"Start of the range: RFC 3339, a date, Unix seconds or now-30d." placeholder:"TIME"`
	To      string       `default:"now" help:"End of the range." placeholder:"TIME"`
	DryRun  bool         `help:"Show the difference, and change nothing."`
	Prices  string       `help:"Your own prices, in place of prices.file." placeholder:"FILE"`
	List    string       `help:"A newer price list, in place of prices.list." placeholder:"FILE"`
	Project *ProjectName `help:"Only this project."`
	DataFlags
	ConfigFlags
}

// Run reprices, and prints what changed.
func (c *RepriceCmd) Run(ctx context.Context, out io.Writer) error {
	config, err := c.load(c.DataFlags)
	if err != nil {
		return err
	}
	request := pipeline.Repricing{Project: c.Project.orAll(), DryRun: c.DryRun}
	if request.From, request.To, err = query.ParseRange(c.From, c.To, time.Now(), nil); err != nil {
		return err
	}
	named := price.Config{File: cmp.Or(c.Prices, config.Prices.File), List: cmp.Or(c.List, config.Prices.List)}
	if request.Prices, err = namedPrices(named); err != nil {
		return err
	}
	return app.Run(config, func(p *app.Process) error {
		if err := p.Connect(ctx, app.AnyEngine); err != nil {
			return err
		}
		if err := pipeline.EnsurePrices(ctx, p.Store(), config.Prices); err != nil {
			return err
		}
		bar := newProgress("repricing traces")
		request.Progress = bar.show
		changes, err := pipeline.Reprice(ctx, p.Store(), request)
		bar.clear()
		if err != nil {
			return err
		}
		return c.print(out, changes, p.Where)
	})
}

// namedPrices is nil where no file is named, so that a command without the ingesters' settings uses their prices.
func namedPrices(config price.Config) (*price.Sources, error) {
	if config == price.DefaultConfig() {
		return nil, nil
	}
	sources, err := price.ReadSources(config)
	return &sources, err
}

func (c *RepriceCmd) print(out io.Writer, changes []store.Restatement, where string) error {
	if len(changes) == 0 {
		_, err := fmt.Fprintf(out, "No cost changes in %s.\n", where)
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "project\tprovider\tmodel\tcalls\tbefore_usd\tafter_usd\tchange_usd\tunpriced_calls")
	var total schema.Money
	for _, change := range changes {
		total += change.After - change.Before
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%s\t%s\t%s\t%d -> %d\n", change.Project, change.Provider, change.Model,
			change.Calls, dollars(change.Before), dollars(change.After), dollars(change.After-change.Before),
			change.UnpricedBefore, change.UnpricedAfter)
	}
	verdict := "Cost changed by %s USD in %s.\n"
	if c.DryRun {
		verdict = "Cost would change by %s USD in %s. Nothing was written.\n"
	}
	_, _ = fmt.Fprintf(table, "\n"+verdict, dollars(total), where)
	return table.Flush()
}

func dollars(money schema.Money) string { return strconv.FormatFloat(money.USD(), 'f', -1, 64) }
