// Package assemble turns the facts of a trace into its summary. The summary depends on the distinct facts and
// the prices alone: never on their order, or on how often each arrived.
package assemble

import (
	"spanledger/pipeline/facts"
	"spanledger/pipeline/price"
	"spanledger/schema"
)

// Assembler builds summaries. The zero value is ready to use, by one goroutine.
type Assembler struct {
	prices *price.Book
	out    *schema.Trace

	// nodes is the distinct spans by start, then id. Everything else refers to a span by its place there.
	nodes []node
	// order lists parents before their children.
	order []int32
	// claims is what the spans say about model and tool calls, and checks the guardrail checks that count.
	claims []claim
	checks []check
	// sources[i] is where out.Calls[i] came from.
	sources []source
	// run is the span whose outcome is the run's, if it has arrived.
	run int32

	scratch
}

// scratch is memory that one stage of assembly reuses from trace to trace.
type scratch struct {
	codec    facts.Codec
	keys     []sortKey
	byID     []sortKey
	places   []int32
	path     []int32
	scopes   []string
	contexts []schema.Context
	merged   []schema.Label
	labels   facts.Arena[schema.Label]
	amended  facts.Arena[facts.Span]
	events   []*facts.Event
	scores   []schema.Score
	pool     []candidate
	seekers  []candidate
	used     []usedAt
	asked    []askedTool
	catalogs catalogCache
}

// Trace overwrites out with the summary of set, reusing out's slices. distinctFacts never falls when facts are
// added. A trace that is no agentRun has only its id, times and number of spans filled in.
func (a *Assembler) Trace(
	id schema.TraceID, set *facts.Set, prices *price.Book, out *schema.Trace,
) (distinctFacts int, agentRun bool) {
	*out = schema.Trace{ID: id, Calls: out.Calls[:0], Details: schema.Details{
		Findings: out.Findings[:0], Uncounted: out.Uncounted[:0], Scores: out.Scores[:0], Failures: out.Failures[:0],
	}}
	a.prices, a.out = prices, out
	distinctSpans, agentRun := a.selectSpans(set.Spans)
	distinctFacts = distinctSpans + a.selectEvents(set.Events) + a.selectScores(set.Scores)
	if !agentRun {
		return distinctFacts, false
	}
	a.buildTree()
	a.attachEvents()
	a.listScores()
	a.inheritContext()
	a.pairTwins()
	a.findChecks()
	a.findFailures()
	a.listCalls()
	a.findFaults()
	return distinctFacts, true
}
