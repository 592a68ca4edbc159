package cli

import (
	"context"
	"io"
	"net/url"

	"spanledger/internal/apiclient"
	"spanledger/query"
	"spanledger/schema"
)

// TraceCmd prints the answer of /api/v1/traces/{id}.
type TraceCmd struct {
	ID       schema.TraceID `arg:"" help:"The trace's id, as 32 hex digits."`
	Messages bool           `short:"m" xor:"format" help:"Also print what is new at each step: messages, arguments and results."`
	JSON     bool           `name:"json" xor:"format" help:"Print the API's JSON."`

	apiclient.Flags `embed:""`
}

// Run prints the summary and the tree.
func (c *TraceCmd) Run(ctx context.Context, out io.Writer) error {
	route := "/traces/" + c.ID.String()
	if c.JSON {
		return copyAnswer(ctx, c.Flags, route, out)
	}
	detail := query.TreeOutline
	if c.Messages {
		detail = query.TreeConversation
	}
	return printAnswer(ctx, c.Flags, route, url.Values{"tree": {string(detail)}}, out, traceText)
}

// DiffCmd prints the answer of /api/v1/traces/{id}/diff/{other}.
type DiffCmd struct {
	A    schema.TraceID `arg:"" name:"a" help:"The trace to compare with, such as a healthy run."`
	B    schema.TraceID `arg:"" name:"b" help:"The trace whose changes are shown."`
	JSON bool           `name:"json" help:"Print the API's JSON."`

	apiclient.Flags `embed:""`
}

// Run prints the change in the totals, and the steps side by side.
func (c *DiffCmd) Run(ctx context.Context, out io.Writer) error {
	route := "/traces/" + c.A.String() + "/diff/" + c.B.String()
	if c.JSON {
		return copyAnswer(ctx, c.Flags, route, out)
	}
	return printAnswer(ctx, c.Flags, route, nil, out, diffText)
}

// ExportCmd is the commands under `spanledger export`.
type ExportCmd struct {
	Trace   ExportTraceCmd   `cmd:"" help:"Print a trace as OTLP/JSON, which import reads back."`
	Dataset ExportDatasetCmd `cmd:"" help:"Print the traces that meet a filter as test cases, in JSON Lines."`
}

// ExportTraceCmd prints the answer of /api/v1/traces/{id}/export.
type ExportTraceCmd struct {
	ID schema.TraceID `arg:"" help:"The trace's id, as 32 hex digits."`

	apiclient.Flags `embed:""`
}

// Run prints the trace's spans and log records.
func (c *ExportTraceCmd) Run(ctx context.Context, out io.Writer) error {
	return copyAnswer(ctx, c.Flags, "/traces/"+c.ID.String()+"/export", out)
}

func printAnswer[Answer any](ctx context.Context, flags apiclient.Flags, route string, params url.Values, out io.Writer, text func(*Answer) string) error {
	client, err := apiclient.New(flags)
	if err != nil {
		return err
	}
	var answer Answer
	if err := client.Get(ctx, route, params, &answer); err != nil {
		return err
	}
	_, err = io.WriteString(out, text(&answer))
	return err
}

func copyAnswer(ctx context.Context, flags apiclient.Flags, route string, out io.Writer) error {
	client, err := apiclient.New(flags)
	if err != nil {
		return err
	}
	safe := harmlessJSON(out)
	if _, err := client.Copy(ctx, route, nil, safe); err != nil {
		return err
	}
	return safe.Close()
}
