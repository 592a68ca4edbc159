package assemble

import (
	"cmp"
	"slices"
	"strings"

	"spanledger/pipeline/facts"
	"spanledger/pipeline/facts/toolspec"
	"spanledger/schema"
)

const (
	// maxAsked is how far back a tool's span looks for the model's request to run it.
	maxAsked    = 128
	maxCatalogs = 256
)

// askedTool is a model's request for a tool.
type askedTool struct {
	*facts.ToolRequest
	finding int
	taken   bool
}

// catalogCache keeps decoded catalogs, since every run of an agent offers the same tools.
type catalogCache struct {
	decoded map[string]*toolspec.Catalog
	// last spares hashing a long catalog for each call.
	lastEncoded string
	last        *toolspec.Catalog
}

// get returns nil for no catalog.
func (c *catalogCache) get(encoded string) *toolspec.Catalog {
	if encoded == "" {
		return nil
	}
	if encoded != c.lastEncoded {
		if c.decoded == nil || len(c.decoded) >= maxCatalogs {
			c.decoded = map[string]*toolspec.Catalog{}
		}
		if c.lastEncoded, c.last = encoded, c.decoded[encoded]; c.last == nil {
			c.last = toolspec.Decode(encoded)
			c.decoded[strings.Clone(encoded)] = c.last
		}
	}
	return c.last
}

// offer is what the latest model call was offered, and whether what it asked for is known.
type offer struct {
	tools    string
	agent    int32
	recorded bool
}

// findInvalidArguments goes through the run in order. It checks each request for a tool against what the model
// was offered, matches each tool call with its request, and checks the tool calls that have none.
func (a *Assembler) findInvalidArguments() {
	a.asked = a.asked[:0]
	var latest offer
	for i := range a.out.Calls {
		switch call, from := &a.out.Calls[i], &a.sources[i]; call.Kind {
		case schema.CallLLM:
			latest = a.checkRequests(call, from)
		case schema.CallTool:
			a.checkExecution(call, from, latest)
		}
	}
}

func (a *Assembler) agentTools(n *node) string {
	if n.agent == nothing {
		return ""
	}
	return a.nodes[n.agent].Tools
}

func (a *Assembler) checkRequests(call *schema.Call, from *source) offer {
	var requests []facts.ToolRequest
	var tools string
	for n := range a.members(from.claim) {
		if tools = cmp.Or(tools, n.Tools); len(n.ToolRequests) > len(requests) {
			requests = n.ToolRequests
		}
	}
	for i := range requests {
		request := &requests[i]
		catalog := a.catalogs.get(cmp.Or(tools, a.agentTools(&a.nodes[from.node])))
		fault := cmp.Or(request.Fault, faultIn(catalog, request.Tool, request.Arguments, tools != ""))
		a.asked = append(a.asked, askedTool{ToolRequest: request, finding: a.reportInvalid(call, request.Tool, fault)})
	}
	return offer{tools: tools, agent: a.nodes[from.node].agent, recorded: len(requests) > 0}
}

func (a *Assembler) checkExecution(call *schema.Call, from *source, latest offer) {
	n, arguments := &a.nodes[from.node], from.claim.arguments
	from.arguments = arguments.Hash
	asked := a.takeAsked(call.Tool, from.claim)
	if asked != nil {
		from.arguments = cmp.Or(arguments.Hash, asked.Arguments.Hash)
		if asked.finding != nothing && len(a.out.Findings[asked.finding].Spans) < maxFindingSpans {
			finding := &a.out.Findings[asked.finding]
			finding.Spans = append(finding.Spans, call.SpanID)
		}
		// What the model wrote has been checked, and a framework may have added to it since.
		if asked.finding != nothing || asked.Arguments.Hash != 0 {
			return
		}
	}
	// Only a tool that the same agent ran directly can be what the latest model call asked for.
	direct := latest.agent == n.agent && (n.parent == nothing || a.nodes[n.parent].tool == nothing)
	complete := direct && latest.tools != "" && !latest.recorded && (from.claim.callID != 0 || arguments.Hash != 0)
	catalog := a.catalogs.get(a.agentTools(n))
	if direct && latest.tools != "" {
		catalog = a.catalogs.get(latest.tools)
	}
	a.reportInvalid(call, call.Tool, faultIn(catalog, call.Tool, arguments, complete))
}

// takeAsked returns the request that a tool call answers: the one with its id, else with its name and
// arguments, else with its name.
func (a *Assembler) takeAsked(tool string, c *claim) *askedTool {
	var best *askedTool
	bestFit := 0
	recent := a.asked[max(0, len(a.asked)-maxAsked):]
	for i := range slices.Backward(recent) {
		asked, fit := &recent[i], 0
		if c.callID != 0 && asked.CallID == c.callID {
			best = asked
			break
		}
		if !asked.taken && asked.Tool == tool && !asked.CallID.Contradicts(c.callID) {
			if fit = 1; asked.Arguments.Hash == c.arguments.Hash {
				fit = 2
			}
		}
		if fit > bestFit {
			best, bestFit = asked, fit
		}
	}
	if best != nil {
		best.taken = true
	}
	return best
}

// faultIn says what is wrong with a call of a tool, or returns "". complete says that the catalog is all
// that the model could choose from.
func faultIn(catalog *toolspec.Catalog, tool string, arguments facts.Arguments, complete bool) string {
	switch {
	case arguments.Shape == toolspec.NotJSON:
		return "the arguments are not JSON"
	case catalog == nil || tool == "":
		return ""
	case catalog.Offers(tool):
		return catalog.CheckShape(tool, arguments.Shape)
	case complete && !catalog.Partial && !strings.HasPrefix(tool, "transfer_to_"):
		// Handoffs are offered as tools, and often not recorded with them.
		return "the tool was not offered"
	default:
		return ""
	}
}

func (a *Assembler) reportInvalid(call *schema.Call, tool, fault string) int {
	if fault == "" {
		return nothing
	}
	return a.report(schema.FindingInvalidToolArguments, []schema.SpanID{call.SpanID}, "%s: %s", cmp.Or(tool, "a tool"), fault)
}
