package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"spanledger/evals/runs"
	"spanledger/internal/apiclient"
)

// The gate's exit codes, after 0 for a pass.
const (
	exitRegression = 1
	exitCannotTell = 2
)

// GateCmd is `spanledger gate`.
type GateCmd struct {
	RunID           string             `name:"run" required:"" placeholder:"ID" help:"The eval run to check."`
	Baseline        *string            `placeholder:"ID" help:"The eval run to compare it with."`
	MaxPassRateDrop *share             `placeholder:"2%" help:"The points by which the pass rate may fall. With no limit at all, 0%."`
	MinPassRate     *share             `placeholder:"90%" help:"The lowest pass rate. It needs no baseline."`
	MaxCostRise     *share             `placeholder:"20%" help:"How much the mean cost of a trial may rise."`
	MaxScoreDrop    map[string]float64 `mapsep:"," placeholder:"NAME=0.05" help:"How far a score's mean value may fall."`
	Scores          []string           `placeholder:"A,B" help:"The scores that count (default: all)."`
	Expect          *int               `placeholder:"N" help:"How many scenarios the run must have (default: those of the baseline)."`
	Trials          *int               `placeholder:"N" help:"How many trials each scenario must have."`
	Timeout         time.Duration      `default:"5m" help:"How long to wait for the run to be complete."`
	Settle          time.Duration      `default:"10s" help:"How long both runs must have been unchanged, up to half of the timeout."`
	JUnit           string             `name:"junit" placeholder:"FILE" help:"Also write JUnit XML."`
	Markdown        string             `placeholder:"FILE" help:"Also write Markdown."`

	apiclient.Flags `embed:""`
}

// share is a flag's value such as 2% or 0.02.
type share float64

// UnmarshalText refuses a bare 1 or 2, which might mean either form.
func (s *share) UnmarshalText(text []byte) error {
	number, percent := strings.CutSuffix(strings.TrimSpace(string(text)), "%")
	value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if err != nil || !isAmount(value) || !percent && value >= 1 {
		return fmt.Errorf("%q is neither a percentage such as 2%% nor a fraction below 1 such as 0.02", text)
	}
	if *s = share(value); percent {
		*s /= 100
	}
	return nil
}

func isAmount(value float64) bool { return value >= 0 && !math.IsInf(value, 1) }

// check refuses what would otherwise go unchecked, such as the empty id of a variable that is not set.
func (c *GateCmd) check() error {
	above := func(s *share) bool { return s != nil && *s > 1 }
	below := func(n *int) bool { return n != nil && *n < 1 }
	switch {
	case strings.TrimSpace(c.RunID) == "":
		return errors.New("--run is empty")
	case c.Baseline != nil && strings.TrimSpace(*c.Baseline) == "":
		return errors.New("--baseline is empty")
	case c.Baseline != nil && *c.Baseline == c.RunID:
		return errors.New("--run and --baseline are the same run, which could never fail")
	case c.Baseline == nil && (c.MinPassRate == nil || c.MaxPassRateDrop != nil || c.MaxCostRise != nil || len(c.MaxScoreDrop) > 0):
		return errors.New("give --baseline: without one, only --min-pass-rate can be checked")
	case above(c.MinPassRate) || above(c.MaxPassRateDrop):
		return errors.New("a pass rate, and its drop, is at most 100%")
	case below(c.Expect) || below(c.Trials):
		return errors.New("--expect and --trials must be at least 1")
	case c.Timeout < 0 || c.Settle < 0:
		return errors.New("--timeout and --settle cannot be negative")
	}
	for name, drop := range c.MaxScoreDrop {
		if !isAmount(drop) {
			return fmt.Errorf("--max-score-drop: the drop of %q must be a number from 0 up", name)
		}
	}
	return nil
}

func (c *GateCmd) gate() runs.Gate {
	gate := runs.Gate{
		MaxPassRateDrop: (*float64)(c.MaxPassRateDrop), MinPassRate: (*float64)(c.MinPassRate), MaxCostRise: (*float64)(c.MaxCostRise),
		MaxScoreDrop: c.MaxScoreDrop,
	}
	if c.Expect != nil {
		gate.Expect = *c.Expect
	}
	if c.Trials != nil {
		gate.Trials = *c.Trials
	}
	return gate
}

// Run waits, decides and reports. It writes its files whatever the verdict, so that none from an earlier job is left.
func (c *GateCmd) Run(ctx context.Context, out io.Writer, command *kong.Context) error {
	report, err := c.decide(ctx, command.Stderr)
	if err != nil {
		if ctx.Err() != nil {
			err = errors.New("interrupted")
		}
		report = gateReport{Decision: runs.Decision{Gaps: []string{err.Error()}}}
	}
	report.run, report.baseline = c.RunID, c.Baseline
	_, err = io.WriteString(out, report.text())
	for _, file := range []struct {
		path    string
		content func() []byte
	}{{c.JUnit, report.junit}, {c.Markdown, report.markdown}} {
		if file.path != "" {
			err = errors.Join(err, os.MkdirAll(filepath.Dir(file.path), 0o755), os.WriteFile(file.path, file.content(), 0o644))
		}
	}
	switch verdict := report.Verdict(); {
	case err != nil:
		return exitError{err, exitCannotTell}
	case verdict == runs.Pass:
		return nil
	case verdict == runs.Fail:
		return exitError{errors.New(report.conclusion()), exitRegression}
	default:
		return exitError{errors.New(report.conclusion()), exitCannotTell}
	}
}

// exitError ends the program with a code of its own.
type exitError struct {
	error
	code int
}

func (e exitError) Unwrap() error { return e.error }

// ExitCode implements kong.ExitCoder.
func (e exitError) ExitCode() int { return e.code }

// usageError keeps a mistake in the gate's flags among the three codes that CI is promised.
func usageError(err error) error {
	if mistake, ok := errors.AsType[*kong.ParseError](err); ok && mistake.Context != nil && mistake.Context.Command() == "gate" {
		return exitError{err, exitCannotTell}
	}
	return err
}
