package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"spanledger/internal/app"
	"spanledger/retention"
)

// EraseCmd is `spanledger erase`.
type EraseCmd struct {
	User    []string    `sep:"none" help:"A user's id or email address, as senders write it." placeholder:"ID"`
	Session []string    `sep:"none" help:"A session's id." placeholder:"ID"`
	Trace   []string    `sep:"none" help:"A trace's id." placeholder:"ID"`
	Project ProjectName `default:"default" help:"The project that has the data."`
	DataFlags
	ConfigFlags
}

// subject refuses a second id. Taking the last, as flags do, would leave someone believing that both were erased.
func (c *EraseCmd) subject() (retention.Subject, error) {
	var named []retention.Subject
	for kind, ids := range map[retention.Kind][]string{retention.ByUser: c.User, retention.BySession: c.Session, retention.ByTrace: c.Trace} {
		for _, id := range ids {
			named = append(named, retention.Subject{Project: string(c.Project), Kind: kind, ID: id})
		}
	}
	if len(named) != 1 {
		return retention.Subject{}, errors.New("name exactly one --user, --session or --trace")
	}
	return named[0], nil
}

// Run erases, verifies, and prints a receipt that does not name the subject.
func (c *EraseCmd) Run(ctx context.Context, out io.Writer) error {
	subject, err := c.subject()
	if err != nil {
		return err
	}
	config, err := c.load(c.DataFlags)
	if err != nil {
		return err
	}
	return app.Run(config, func(p *app.Process) error {
		if err := p.Connect(ctx, app.AnyEngine); err != nil {
			return err
		}
		receipt, err := p.Erase(ctx, subject)
		if err != nil {
			if receipt.Traces > 0 {
				_, _ = io.WriteString(out, "The erasure has begun and is not verified. Run the same command again to finish it.\n")
			}
			return err
		}
		projects, err := p.Store().Projects(ctx)
		if err != nil {
			return err
		}
		others := slices.DeleteFunc(projects, func(project string) bool { return project == string(c.Project) })
		_, err = io.WriteString(out, receiptText(subject, receipt, p.Where, others))
		return err
	})
}

func receiptText(subject retention.Subject, receipt retention.Receipt, where string, otherProjects []string) string {
	var text strings.Builder
	line := func(format string, args ...any) { _, _ = fmt.Fprintf(&text, format+"\n", args...) }
	line("Erasure %s, in project %s of %s", receipt.ID, subject.Project, where)
	line("  Traces made anonymous:  %d", receipt.Traces)
	line("  Alert records cleaned:  %d", receipt.AlertRows)
	line("  Tables verified:        %s", strings.Join(receipt.Tables, ", "))
	if receipt.Traces == 0 {
		line("No stored trace has this %s. Unless an earlier erasure took them, check the id, and that --config names the ingesters' settings.", subject.Kind)
	} else {
		line("The replaced files can stay on disk until ClickHouse has run for old_parts_lifetime (8 minutes by default).")
	}
	if len(receipt.Mentions) > 0 {
		line("The id still occurs as a word in other data. If that is about this %s, erase those traces with --trace:", subject.Kind)
	}
	for _, mention := range receipt.Mentions {
		line("  %s (rows: %d) %s", mention.Table, mention.Rows, strings.Join(mention.Traces, " "))
	}
	if len(otherProjects) > 0 {
		line("Not searched, for want of --project: %s", strings.Join(otherProjects, ", "))
	}
	return text.String()
}
