package query

import (
	"slices"

	"spanledger/query/conversation"
	"spanledger/schema"
)

// lookBack is how many of the latest model calls, of the trace and again of the nearest agent, may be the one that a
// call continues. With a bound, one span can be read without the contents of all the others.
const lookBack = 8

// narrator reads the contents of a trace's spans.
type narrator struct {
	stored *storedTrace
	reader conversation.Reader
	logs   map[string][]logRow
	// standIns lists the spans that may have recorded what a counted span did not: its twins, and a wrapper of it alone.
	standIns map[schema.SpanID][]*TreeSpan
	// modelCalls is in the order of their start, and earlier lists the calls that each may continue, the likeliest first.
	modelCalls []*TreeSpan
	earlier    map[*TreeSpan][]*TreeSpan
}

func (t *storedTrace) narrator(tree []*TreeSpan) *narrator {
	n := &narrator{stored: t, standIns: map[schema.SpanID][]*TreeSpan{}, earlier: map[*TreeSpan][]*TreeSpan{}}
	agentOf, callsUnder := map[*TreeSpan]*TreeSpan{}, map[*TreeSpan]int{}
	for _, span := range tree {
		if agentOf[span] = agentOf[span.parent]; span.Kind == schema.KindAgent {
			agentOf[span] = span
		}
		if span.Uncounted != nil {
			n.standIns[span.Uncounted.CountedOn] = append(n.standIns[span.Uncounted.CountedOn], span)
		}
		if span.counts("llm") {
			n.modelCalls = append(n.modelCalls, span)
			callsUnder[span.parent]++
		}
	}
	slices.SortFunc(n.modelCalls, byStart)
	ofAgent := map[*TreeSpan][]*TreeSpan{}
	for i, call := range n.modelCalls {
		if wrapper := call.parent; wrapper != nil && callsUnder[wrapper] == 1 && wrapper.wrapsCall() {
			n.standIns[call.SpanID] = append(n.standIns[call.SpanID], wrapper)
		}
		agent := agentOf[call]
		n.earlier[call] = slices.Concat(latest(n.modelCalls[:i]), latest(ofAgent[agent]))
		slices.Reverse(n.earlier[call])
		ofAgent[agent] = append(ofAgent[agent], call)
	}
	return n
}

func latest(calls []*TreeSpan) []*TreeSpan { return calls[max(len(calls)-lookBack, 0):] }

func (s *TreeSpan) counts(kind string) bool {
	return slices.ContainsFunc(s.Calls, func(call SpanCall) bool { return call.Kind == kind })
}

func (s *TreeSpan) wrapsCall() bool {
	return len(s.Calls) == 0 && s.parent != nil && slices.Contains([]schema.Kind{schema.KindOther, schema.KindWorkflow, schema.KindLLM}, s.Kind)
}

// narrateTree reads what a reader of the whole run needs, and nothing twice: a model call has only its new messages, an
// agent its task and its answer, and a span that wraps or repeats others nothing.
func (n *narrator) narrateTree(tree []*TreeSpan) error {
	histories, budget := map[*TreeSpan]conversation.History{}, maxTreeText
	others := slices.DeleteFunc(slices.Clone(tree), func(span *TreeSpan) bool { return span.counts("llm") || !span.tellsSomething() })
	for _, span := range slices.Concat(n.modelCalls, others) {
		if budget < 0 {
			span.Content = &conversation.Content{Withheld: true}
			continue
		}
		content, err := n.continued(span, histories)
		if err != nil {
			return err
		}
		if content.OmitRepeated(); len(span.Calls) == 0 || span.Kind == schema.KindAgent && !span.counts("llm") {
			content.OmitHistory()
		}
		budget -= content.Size()
		span.setContent(content)
	}
	return nil
}

func (s *TreeSpan) setContent(content *conversation.Content) {
	if !content.IsEmpty() || content.CallID != "" {
		s.Content = content
	}
}

func (s *TreeSpan) tellsSomething() bool {
	switch {
	case len(s.Calls) > 0 || s.Failed || s.parent == nil || s.Kind == schema.KindAgent:
		return true
	case s.Uncounted != nil:
		return false
	default:
		return s.Kind != schema.KindOther && s.Kind != schema.KindWorkflow && s.Kind != schema.KindLLM
	}
}

// sources lists the spans that narrateSpan reads.
func (n *narrator) sources(span *TreeSpan) (spans []*TreeSpan) {
	for _, call := range append([]*TreeSpan{span}, n.earlier[span]...) {
		spans = append(append(spans, call), n.standIns[call.SpanID]...)
	}
	return spans
}

// narrateSpan reads all of one span's messages, and marks those that narrateTree leaves out.
func (n *narrator) narrateSpan(span *TreeSpan) error {
	histories := map[*TreeSpan]conversation.History{}
	for _, call := range n.earlier[span] {
		content, err := n.read(call)
		if err != nil {
			return err
		}
		histories[call] = content.History(call.SpanID)
	}
	content, err := n.continued(span, histories)
	if err == nil {
		span.setContent(content)
	}
	return err
}

// continued reads a span, compares it with the histories of earlier calls, and adds its own to them.
func (n *narrator) continued(span *TreeSpan, histories map[*TreeSpan]conversation.History) (*conversation.Content, error) {
	content, err := n.read(span)
	if err != nil {
		return nil, err
	}
	var earlier []conversation.History
	for _, call := range n.earlier[span] {
		earlier = append(earlier, histories[call])
	}
	content.Continue(earlier...)
	histories[span] = content.History(span.SpanID)
	return content, nil
}

// read gives a span's content, completed from its stand-ins.
func (n *narrator) read(span *TreeSpan) (*conversation.Content, error) {
	kind := span.Kind
	if span.counts("llm") {
		kind = schema.KindLLM
	}
	var content conversation.Content
	for _, source := range append([]*TreeSpan{span}, n.standIns[span.SpanID]...) {
		attrs, events, err := n.recorded(source.row)
		if err != nil {
			return nil, err
		}
		if content.Complete(n.reader.Read(kind, attrs, events)) {
			break
		}
	}
	return &content, nil
}

// recorded gives a span's attributes, and its events followed by its log records.
func (n *narrator) recorded(row *spanRow) ([]schema.Attr, []schema.Event, error) {
	if n.logs == nil {
		n.logs = map[string][]logRow{}
		for _, record := range n.stored.logs {
			n.logs[record.spanID] = append(n.logs[record.spanID], record)
		}
	}
	span, err := row.sent(n.stored.contents)
	if err != nil {
		return nil, nil, err
	}
	for _, record := range n.logs[row.id] {
		attrs, err := schema.ParseAttrs(record.shape, record.values, n.stored.contents)
		if err != nil {
			return nil, nil, err
		}
		span.Events = append(span.Events, schema.Event{Time: record.time, Name: record.name, Attrs: attrs})
	}
	return span.Attrs, span.Events, nil
}

// sent rebuilds the span as it was sent, after redaction, but for its origin and its trace's id.
func (s *spanRow) sent(contents map[uint64]string) (span schema.Span, err error) {
	span = schema.Span{
		SpanID: spanIDOf(s.id), ParentID: spanIDOf(s.parentID), TraceState: s.traceState, Flags: s.flags, Name: s.name,
		SpanKind: s.spanKind, Start: s.start, End: s.start + s.duration, Status: schema.StatusCode(s.status), StatusMessage: s.statusMessage,
	}
	notes, err := schema.ParseNotes(s.notes)
	if err != nil {
		return span, err
	}
	for _, note := range notes {
		attrs, err := schema.ParseAttrs(note.Shape, note.Values, contents)
		if err != nil {
			return span, err
		}
		if note.Link == "" {
			span.Events = append(span.Events, schema.Event{Time: note.Time, Name: note.Name, Attrs: attrs})
			continue
		}
		link := schema.Link{Attrs: attrs}
		link.TraceID, link.SpanID = note.Target()
		span.Links = append(span.Links, link)
	}
	span.Attrs, err = schema.ParseAttrs(s.shape, s.values, contents)
	return span, err
}
