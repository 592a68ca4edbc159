package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"

	"spanledger/internal/apiclient"
)

// QueryCmd prints the answer of /api/v1/metrics.
type QueryCmd struct {
	Metrics []string `arg:"" optional:"" sep:"none" name:"metrics" help:"Measures, such as cost_usd and llm_calls."`
	Metric  []string `sep:"none" placeholder:"A,B" help:"Measures, as a flag."`
	GroupBy []string `sep:"none" placeholder:"X,Y" help:"Dimensions to group by, such as agent and model."`
	Filter  string   `placeholder:"CONDITION" help:"For example 'agent == \"support\" and cost_usd > 0.5'."`
	From    string   `placeholder:"TIME" help:"RFC 3339, a date, Unix seconds or a form like now-7d (default: 24 hours before the end)."`
	To      string   `placeholder:"TIME" help:"The end, which is not included (default: now)."`
	Step    string   `placeholder:"WIDTH" help:"Time buckets, such as 5m, 1h, 1d, 1w or 1mo."`
	TZ      string   `name:"tz" placeholder:"ZONE" help:"Time zone of buckets and dates, such as Europe/Berlin (default: UTC)."`
	Order   signed   `placeholder:"-A,X" help:"Columns to sort by. A minus descends (default: the first measure descends)."`
	Limit   *int     `placeholder:"N" help:"The most groups (default: 1000)."`
	Evals   bool     `name:"include-evals" help:"Count the traces of evaluation runs too."`
	JSON    bool     `name:"json" xor:"format" help:"Print the API's JSON."`
	CSV     bool     `name:"csv" xor:"format" help:"Print CSV."`

	apiclient.Flags `embed:""`
}

// signed is a flag's value that may start with a minus, which kong would otherwise take for another flag.
type signed string

// Decode implements kong.MapperValue.
func (s *signed) Decode(ctx *kong.DecodeContext) error {
	token := ctx.Scan.Pop()
	if token.IsEOL() || token.InferredType() == kong.FlagToken {
		return errors.New("expected a column, such as -cost_usd")
	}
	*s = signed(fmt.Sprint(token.Value))
	return nil
}

// Run asks the API, and prints a table unless a flag asks for another form.
func (c *QueryCmd) Run(ctx context.Context, out io.Writer) error {
	if len(c.Metrics)+len(c.Metric) == 0 {
		return errors.New("name at least one measure, as in `spanledger query cost_usd --group-by model`")
	}
	client, err := apiclient.New(c.Flags)
	if err != nil {
		return err
	}
	params := c.params()
	if !c.JSON && !c.CSV {
		var answer metricsAnswer
		if err := client.Get(ctx, "/metrics", params, &answer); err != nil {
			return err
		}
		_, err = io.WriteString(out, answer.table()+answer.notes())
		return err
	}
	if c.CSV {
		params.Set("format", "csv")
	}
	cut, err := client.Copy(ctx, "/metrics", params, out)
	// CSV has no place to say so, and a file that lacks rows must not pass for the whole.
	if err == nil && cut && c.CSV && c.Limit == nil {
		return errors.New("there are more groups than these: set --limit")
	}
	return err
}

func (c *QueryCmd) params() url.Values {
	params := url.Values{
		"metric": {strings.Join(slices.Concat(c.Metrics, c.Metric), ",")}, "group_by": {strings.Join(c.GroupBy, ",")},
		"filter": {c.Filter}, "from": {c.From}, "to": {c.To}, "step": {c.Step}, "tz": {c.TZ}, "order": {string(c.Order)},
	}
	if c.Evals {
		params.Set("include_evals", "true")
	}
	if c.Limit != nil {
		params.Set("limit", strconv.Itoa(*c.Limit))
	}
	return params
}
