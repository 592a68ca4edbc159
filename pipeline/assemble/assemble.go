// Package assemble turns the facts of a trace into its summary.
package assemble

import (
	"spanledger/pipeline/facts"
	"spanledger/pipeline/price"
	"spanledger/schema"
)

// Assembler builds summaries. Use one per goroutine.
type Assembler struct{}

// Trace overwrites out with the summary of set.
func (a *Assembler) Trace(id schema.TraceID, set *facts.Set, prices *price.Book, out *schema.Trace) (distinctFacts int, agentRun bool) {
	*out = schema.Trace{ID: id, Spans: uint32(len(set.Spans))}
	for i := range set.Spans {
		s := &set.Spans[i]
		if i == 0 || s.Start < out.Start {
			out.Start = s.Start
		}
		out.End = max(out.End, s.End)
		agentRun = agentRun || s.Kind != schema.KindOther
	}
	return len(set.Spans), agentRun
}
