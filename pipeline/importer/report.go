package importer

import (
	"fmt"
	"strings"

	"spanledger/pipeline/intake"
)

// maxProblems bounds the problems that a report lists. All of them are counted, and stored as rejections.
const maxProblems = 50

// Report says what became of the files.
type Report struct {
	Files int
	// Spans and Logs were accepted, and Rejected counts the spans and log records that were not.
	Spans, Logs, Rejected int
	// Erased counts the spans and log records that were left out, since their traces have been erased.
	Erased int
	// Unreadable counts the requests that were refused whole.
	Unreadable int
	// MetricsSkipped counts requests of OTLP metrics, which are not stored.
	MetricsSkipped int
	// Problems are the first few, and MoreProblems counts the rest.
	Problems     []Problem
	MoreProblems int
}

// Place is where a request starts: a line of JSON, or its number in a binary file. Both count from 1.
type Place struct {
	Number int64
	IsLine bool
}

func (p Place) String() string {
	if p.IsLine {
		return fmt.Sprintf("line %d", p.Number)
	}
	return fmt.Sprintf("request %d", p.Number)
}

// Problem is a request that was refused in whole or in part.
type Problem struct {
	File   string
	Place  Place
	Reason string
}

// Clean reports whether nothing was refused.
func (r *Report) Clean() bool { return len(r.Problems) == 0 }

// String is the report as lines of text.
func (r *Report) String() string {
	var text strings.Builder
	for _, problem := range r.Problems {
		fmt.Fprintf(&text, "%s, %s: %s\n", problem.File, problem.Place, problem.Reason)
	}
	if r.MoreProblems > 0 {
		fmt.Fprintf(&text, "and %s\n", count(r.MoreProblems, "more problem"))
	}
	fmt.Fprintf(&text, "Imported %s and %s from %s.", count(r.Spans, "span"), count(r.Logs, "log record"), count(r.Files, "file"))
	if r.Rejected > 0 {
		fmt.Fprintf(&text, " Rejected %s.", count(r.Rejected, "invalid item"))
	}
	if r.Erased > 0 {
		fmt.Fprintf(&text, " Left out %s of erased traces.", count(r.Erased, "item"))
	}
	if r.Unreadable > 0 {
		fmt.Fprintf(&text, " Could not read %s.", count(r.Unreadable, "request"))
	}
	if r.MetricsSkipped > 0 {
		fmt.Fprintf(&text, " Skipped %s.", count(r.MetricsSkipped, "metrics request"))
	}
	return text.String() + "\n"
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func (r *Report) add(file string, place Place, signal intake.Signal, receipt intake.Receipt) {
	if receipt.Undecodable != nil {
		r.Unreadable++
		r.note(Problem{file, place, receipt.Undecodable.Error()})
		return
	}
	noun, accepted := "span", &r.Spans
	if signal == intake.Logs {
		noun, accepted = "log record", &r.Logs
	}
	*accepted += receipt.Accepted - receipt.Erased
	r.Erased += receipt.Erased
	if r.Rejected += receipt.Rejected; receipt.Rejected > 0 {
		r.note(Problem{file, place, count(receipt.Rejected, noun) + " rejected: " + receipt.Reason})
	}
}

func (r *Report) note(problem Problem) {
	if len(r.Problems) >= maxProblems {
		r.MoreProblems++
		return
	}
	r.Problems = append(r.Problems, problem)
}
