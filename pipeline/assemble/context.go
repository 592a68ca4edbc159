package assemble

import (
	"cmp"
	"slices"
	"strings"

	"spanledger/pipeline/facts"
	"spanledger/schema"
)

// maxAttrs bounds the business attributes of a trace, and of a call.
const maxAttrs = 32

// inheritContext settles on whose behalf the trace ran, and then each of its spans.
func (a *Assembler) inheritContext() {
	a.traceContext()
	a.contexts = append(a.contexts[:0], a.out.Context)
	for _, at := range a.order {
		n := &a.nodes[at]
		above := &facts.Origin{}
		if n.context = 0; n.parent != nothing {
			n.context, above = a.nodes[n.parent].context, a.nodes[n.parent].origin()
		}
		if n.Origin != nil && n.Origin != above {
			a.enterResource(n, above)
		}
		a.override(n, stated(&n.Details))
	}
}

func stated(d *facts.Details) schema.Context {
	return schema.Context{Agent: d.Agent, Workflow: d.Workflow, UserID: d.UserID, SessionID: d.SessionID, Attrs: d.Attrs}
}

// enterResource applies what a resource says at the span where the trace enters it.
func (a *Assembler) enterResource(n *node, above *facts.Origin) {
	changed := func(now, before string) string {
		if now == before {
			return ""
		}
		return now
	}
	o := n.Origin
	news := schema.Context{
		Agent: changed(o.Agent, above.Agent), Workflow: changed(o.Workflow, above.Workflow),
		UserID: changed(o.UserID, above.UserID), SessionID: changed(o.SessionID, above.SessionID),
	}
	if !slices.Equal(o.Attrs, above.Attrs) {
		news.Attrs = o.Attrs
	}
	a.override(n, news)
}

// override gives a span a context of its own, if what it says differs from the one that it has.
func (a *Assembler) override(n *node, own schema.Context) {
	from := &a.contexts[n.context]
	same := func(own, inherited string) bool { return own == "" || own == inherited }
	attrs := a.mergeAttrs(own.Attrs, from.Attrs)
	if same(own.Agent, from.Agent) && same(own.Workflow, from.Workflow) && same(own.UserID, from.UserID) &&
		same(own.SessionID, from.SessionID) && (len(own.Attrs) == 0 || slices.Equal(attrs, from.Attrs)) {
		return
	}
	fill(&own, from)
	own.Attrs = attrs
	n.context = int32(len(a.contexts))
	a.contexts = append(a.contexts, own)
}

func fill(c, from *schema.Context) {
	c.Agent, c.Workflow = cmp.Or(c.Agent, from.Agent), cmp.Or(c.Workflow, from.Workflow)
	c.UserID, c.SessionID = cmp.Or(c.UserID, from.UserID), cmp.Or(c.SessionID, from.SessionID)
}

// traceContext takes each value from the span nearest the root that has it, and else from a resource.
func (a *Assembler) traceContext() {
	out := a.out
	a.keys = a.keys[:0]
	for i := range a.nodes {
		n := &a.nodes[i]
		states := n.Agent != "" || n.Workflow != "" || n.UserID != "" || n.SessionID != "" || n.EvalRunID != "" || len(n.Attrs) > 0
		if states || n.parent == nothing || n.Origin != a.nodes[n.parent].Origin {
			a.keys = append(a.keys, sortKey{key: int64(n.depth), id: uint64(i), index: int32(i)})
		}
	}
	sortKeys(a.keys)
	take := func(from schema.Context, evalRunID string) {
		fill(&out.Context, &from)
		out.Attrs, out.EvalRunID = a.mergeAttrs(out.Attrs, from.Attrs), cmp.Or(out.EvalRunID, evalRunID)
	}
	for _, key := range a.keys {
		take(stated(&a.nodes[key.index].Details), a.nodes[key.index].EvalRunID)
	}
	top := a.outermost(func(n *node) bool { return n.Kind != schema.KindOther })
	if top != nil {
		o := top.origin()
		out.Name, out.Service, out.Environment, out.Version = top.Name, o.Service, o.Environment, o.Version
	}
	for _, key := range a.keys {
		if o := a.nodes[key.index].Origin; o != nil {
			take(o.Context, o.EvalRunID)
			out.Environment = cmp.Or(out.Environment, o.Environment)
		}
	}
	// A chain or a graph has only its span's name to be told apart by.
	if top != nil && top.Kind == schema.KindWorkflow && out.Agent == "" && out.Workflow == "" {
		out.Workflow = top.Name
	}
}

// mergeAttrs returns near and, as far as there is room, the other keys of far. It returns one of the two if it can.
func (a *Assembler) mergeAttrs(near, far []schema.Label) []schema.Label {
	if len(near) == 0 {
		return far
	}
	if len(far) == 0 {
		return near
	}
	merged, room, rest := a.merged[:0], maxAttrs-len(near), near
	for _, label := range far {
		for len(rest) > 0 && strings.Compare(rest[0].Key, label.Key) < 0 {
			merged, rest = append(merged, rest[0]), rest[1:]
		}
		if room > 0 && (len(rest) == 0 || rest[0].Key != label.Key) {
			merged, room = append(merged, label), room-1
		}
	}
	merged = append(merged, rest...)
	a.merged = merged
	switch {
	case len(a.merged) == len(near):
		return near
	case slices.Equal(a.merged, far):
		return far
	default:
		return a.labels.Clone(a.merged)
	}
}
