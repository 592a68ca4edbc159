package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strconv"

	"github.com/alecthomas/kong"

	"spanledger/internal/apiclient"
	"spanledger/query"
)

const datasetPageSize = 200

// ExportDatasetCmd prints the pages of /api/v1/dataset.
type ExportDatasetCmd struct {
	Filter string `placeholder:"CONDITION" help:"Which traces, such as 'failed and agent == \"support\"'."`
	Text   string `placeholder:"TEXT" help:"Only traces with this text in a prompt, completion or tool payload."`
	From   string `placeholder:"TIME" help:"RFC 3339, a date, Unix seconds or a form like now-7d (default: no bound)."`
	To     string `placeholder:"TIME" help:"The end, which is not included (default: no bound)."`
	Limit  *int   `placeholder:"N" help:"The most test cases, the newest first (default: all)."`

	apiclient.Flags `embed:""`
}

// Run prints a test case on each line, and on standard error the traces that make none.
func (c *ExportDatasetCmd) Run(ctx context.Context, out io.Writer, command *kong.Context) error {
	if c.Limit != nil && *c.Limit < 1 {
		return errors.New("--limit must be at least 1")
	}
	client, err := apiclient.New(c.Flags)
	if err != nil {
		return err
	}
	params := url.Values{"filter": {c.Filter}, "q": {c.Text}, "from": {c.From}, "to": {c.To}}
	var written, skipped int
	for size := c.pageSize(0); size > 0; size = c.pageSize(written) {
		var page query.DatasetPage
		params.Set("limit", strconv.Itoa(size))
		if err := client.Get(ctx, "/dataset", params, &page); err != nil {
			return fmt.Errorf("%s%w", when(written > 0, "the export stopped after "+counted(int64(written), "test case")+": "), err)
		}
		if err := writeCases(out, page.Cases); err != nil {
			return err
		}
		for _, trace := range page.Skipped {
			fmt.Fprintf(command.Stderr, "skipped %s: %s\n", trace.TraceID, apiclient.Printable(trace.Reason))
		}
		if written, skipped = written+len(page.Cases), skipped+len(page.Skipped); page.NextCursor == "" {
			break
		}
		params.Set("cursor", string(page.NextCursor))
	}
	fmt.Fprintf(command.Stderr, "Wrote %s, and skipped %s with no content.\n", counted(int64(written), "test case"), counted(int64(skipped), "trace"))
	return nil
}

func (c *ExportDatasetCmd) pageSize(written int) int {
	if c.Limit == nil {
		return datasetPageSize
	}
	return min(datasetPageSize, *c.Limit-written)
}

func writeCases(out io.Writer, cases []query.TestCase) error {
	safe := harmlessJSON(out)
	encoder := json.NewEncoder(safe)
	encoder.SetEscapeHTML(false)
	for _, testCase := range cases {
		if err := encoder.Encode(testCase); err != nil {
			return err
		}
	}
	return safe.Close()
}
