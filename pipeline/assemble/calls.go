package assemble

import (
	"cmp"

	"spanledger/pipeline/facts"
	"spanledger/pipeline/price"
	"spanledger/schema"
)

// source is the span that a call is shown on, and for a model or tool call its claim.
type source struct {
	node  int32
	claim *claim
	// arguments is a tool call's, from its spans or else from the model's request for it.
	arguments uint32
}

// listCalls writes the calls in the order of their spans, and numbers the steps.
func (a *Assembler) listCalls() {
	a.markUsageBeneath()
	a.sources = a.sources[:0]
	checks := a.checks
	for i := range a.nodes {
		at, n := int32(i), &a.nodes[i]
		if n.request != nothing && !a.claims[n.request].wrapper {
			a.addClaimed(at, a.leader(n.request))
		} else {
			a.addWrapperUsage(at)
		}
		if n.tool != nothing {
			a.addClaimed(at, a.leader(n.tool))
		}
		if n.Kind == schema.KindReasoning && n.request == nothing && !a.hasChatBeneath(n) {
			a.addCall(at, schema.CallThought, nil)
		}
		for ; len(checks) > 0 && checks[0].node == at; checks = checks[1:] {
			a.addGuardrailCall(checks[0])
		}
	}
	var step uint32
	for i := range a.out.Calls {
		call := &a.out.Calls[i]
		if call.IsStep() {
			step++
		}
		call.Step = step
	}
	a.nameMainModel()
}

// addCall returns a pointer that is valid until the next call is added.
func (a *Assembler) addCall(at int32, kind schema.CallKind, c *claim) *schema.Call {
	n := &a.nodes[at]
	a.sources = append(a.sources, source{node: at, claim: c})
	a.out.Calls = append(a.out.Calls, schema.Call{})
	call, origin := &a.out.Calls[len(a.out.Calls)-1], n.origin()
	call.Kind, call.SpanID, call.Start, call.End = kind, n.ID, n.Start, n.End
	call.Context, call.Instrumentation = a.contexts[n.context], origin.Scope
	call.Service, call.Version = origin.Service, origin.Version
	call.Environment = cmp.Or(origin.Environment, a.out.Environment)
	return call
}

func (a *Assembler) addClaimed(at int32, c *claim) {
	if c.shown != at {
		a.out.Uncounted = append(a.out.Uncounted, schema.Uncounted{
			SpanID: a.nodes[at].ID, Reason: schema.UncountedTwin, CountedOn: a.nodes[c.shown].ID,
		})
		return
	}
	call := a.addCall(at, c.kind, c)
	if c.next != nothing {
		call.Flags |= schema.CallTwinned
		a.takeDeepestContext(call, c)
	}
	if c.kind == schema.CallTool {
		a.describeTool(call, c)
	} else {
		a.describeRequest(call, c)
	}
}

// takeDeepestContext prefers the context of the twin that sits deepest among the run's agents, since a
// client library's span often hangs from the root.
func (a *Assembler) takeDeepestContext(call *schema.Call, c *claim) {
	deepest := &a.nodes[c.shown]
	for n := range a.members(c) {
		if n.depth%orphanDepth > deepest.depth%orphanDepth {
			deepest = n
		}
	}
	from := &a.contexts[deepest.context]
	call.Agent, call.Workflow = cmp.Or(from.Agent, call.Agent), cmp.Or(from.Workflow, call.Workflow)
	call.UserID, call.SessionID = cmp.Or(from.UserID, call.UserID), cmp.Or(from.SessionID, call.SessionID)
	call.Attrs = a.mergeAttrs(from.Attrs, call.Attrs)
}

func (a *Assembler) describeTool(call *schema.Call, c *claim) {
	for n := range a.members(c) {
		call.Tool = cmp.Or(call.Tool, n.Tool)
		if n.failed {
			call.Flags |= schema.CallFailed
			call.ErrorType = cmp.Or(call.ErrorType, n.ErrorType)
		}
		if n.Flags.Has(facts.Empty) {
			call.Flags |= schema.CallEmpty
		}
	}
	if call.Flags&schema.CallFailed != 0 {
		call.Flags &^= schema.CallEmpty
	}
}

func (a *Assembler) describeRequest(call *schema.Call, c *claim) {
	call.Usage, call.FinishReason = a.usageOf(c), a.finishReason(c)
	var asked string
	var original *node
	for n := range a.members(c) {
		call.Provider, asked = cmp.Or(call.Provider, n.Provider), cmp.Or(asked, n.RequestModel)
		// One twin may know only the model that was asked for, or only its undated name.
		if n.Model != "" && n.RequestModel == call.Model || len(n.Model) > len(call.Model) && sameModel(n.Model, call.Model) {
			call.Model = n.Model
		}
		if c.failed() {
			call.ErrorType = cmp.Or(call.ErrorType, n.ErrorType)
		}
		if n.HasUsage() && (original == nil || n.End < original.End) {
			original = n
		}
	}
	if isFineTuneOf(asked, call.Model) {
		call.Model = asked
	}
	switch {
	case c.failed():
		call.Flags |= schema.CallFailed
	case !hasTokens(&call.Usage):
		call.Flags |= schema.CallNoUsage
	}
	a.charge(call, asked, a.reportedCost(c, original))
	if call.Flags&schema.CallUnpriced != 0 {
		a.chargeAsTwin(call, c)
	}
}

// reportedCost passes over the zero of a replay from a cache, which says nothing of what the original cost.
func (a *Assembler) reportedCost(c *claim, original *node) (reported *schema.Money) {
	fullest := -1
	for n := range a.members(c) {
		if !n.Flags.Has(facts.HasCost) || n.Cost == 0 && n.replays(original) {
			continue
		}
		// The cost of the twin that knows most of the usage is the likeliest to be right.
		if known := detail(&n.Usage); reported == nil || n.Cost > 0 && (known > fullest || *reported == 0) {
			reported, fullest = &n.Cost, known
		}
	}
	return reported
}

func (n *node) replays(original *node) bool {
	if original == nil || n.Start < original.End || n.Start == original.Start {
		return false
	}
	return n.origin().Scope == original.origin().Scope || n.Start-original.End > clockSkew
}

// charge prices a call. An own price may be listed under the name that was asked for, such as a deployment's,
// and a snapshot that is newer than the list has the price of the name that was asked for.
func (a *Assembler) charge(call *schema.Call, asked string, reported *schema.Money) {
	if !hasTokens(&call.Usage) && reported == nil {
		return
	}
	priced := price.Call{Provider: call.Provider, Model: call.Model, Time: call.End, Usage: call.Usage, Reported: reported}
	call.Cost, call.Price = a.prices.Cost(priced)
	if asked != "" && (call.Price == nil || call.Price.Source != schema.PriceOwn) {
		priced.Model = asked
		cost, applied := a.prices.Cost(priced)
		if applied != nil && (applied.Source == schema.PriceOwn || call.Price == nil && sameModel(call.Model, asked)) {
			call.Cost, call.Price = cost, applied
		}
	}
	if call.Price == nil {
		call.Flags |= schema.CallUnpriced
	} else if call.Provider == "" {
		call.Provider = cmp.Or(call.Price.Provider, a.prices.ProviderOf(call.Model))
	}
}

// chargeAsTwin finds the real model on another of the call's spans, where the one shown has a gateway's alias.
func (a *Assembler) chargeAsTwin(call *schema.Call, c *claim) {
	for n := range a.members(c) {
		if n.Model == "" || n.Model == call.Model {
			continue
		}
		cost, applied := a.prices.Cost(price.Call{Provider: n.Provider, Model: n.Model, Time: call.End, Usage: call.Usage})
		if applied != nil {
			call.Provider, call.Model, call.Cost, call.Price = cmp.Or(n.Provider, applied.Provider), n.Model, cost, applied
			call.Flags &^= schema.CallUnpriced
			return
		}
	}
}

func (a *Assembler) addGuardrailCall(c check) {
	if c.twinOf != nothing {
		if n := &a.nodes[c.node]; n.Kind == schema.KindGuardrail {
			a.out.Uncounted = append(a.out.Uncounted, schema.Uncounted{
				SpanID: n.ID, Reason: schema.UncountedTwin, CountedOn: a.nodes[c.twinOf].ID,
			})
		}
		return
	}
	call := a.addCall(c.node, schema.CallGuardrail, nil)
	call.Guardrail, call.GuardrailPhase = c.Name, c.Phase
	switch n := &a.nodes[c.node]; c.Verdict {
	case facts.Triggered:
		call.Flags |= schema.CallTriggered
	case facts.Unknown:
		call.Flags |= schema.CallNoVerdict
		if n.failed && n.Kind == schema.KindGuardrail {
			call.ErrorType = n.ErrorType
		}
	}
}

// nameMainModel gives the trace the model with most of its tokens, and of equals the first by name.
func (a *Assembler) nameMainModel() {
	calls := a.out.Calls
	a.selectCalls(func(c *schema.Call) bool { return c.Model != "" })
	most := int64(-1)
	for same := range a.groupCalls(func(x, y int32) int { return cmp.Compare(calls[x].Model, calls[y].Model) }) {
		var tokens int64
		for _, i := range same {
			tokens += calls[i].Usage.Input + calls[i].Usage.Output
		}
		if tokens > most {
			most, a.out.Model, a.out.Provider = tokens, calls[same[0]].Model, calls[same[0]].Provider
		}
	}
}
