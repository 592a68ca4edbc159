package transcript

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"spanledger/query"
	"spanledger/query/conversation"
	"spanledger/schema"
)

// maxDetail is the longest attribute that counts as a fact about a memory, and not as its content.
const maxDetail = 200

var (
	planTool   = regexp.MustCompile(`(?i)(^|[^a-z])((write|update|create|make)_?plan|todos?_?write|write_?todos?)$|^plan(ner|ning)?$`)
	memoryTool = regexp.MustCompile(`(?i)memor(y|ies)|^recall$`)
	writes     = regexp.MustCompile(`(?i)(^|[^a-z])(write|save|add|create|update|upsert|delete|put|set|insert|append|replace|manage|memory[._ ]store$|^store)`)
	// statedPlan finds "Plan:", "my plan is", or a list of two or more steps.
	statedPlan = regexp.MustCompile(`(?im)\bplan\**:|\b(my|the) plan is\b|^\s*(step )?1[.):].*\n(.*\n)*?\s*(step )?2[.):]`)
)

// teller lists what spans hold. A tool call may be recorded on its own span, in the model's messages, or in both, and
// is told once.
type teller struct {
	*Transcript
	// executed has the tools with spans, and whether all of those have their result. asked has those in messages.
	executed, asked map[string]bool
	// open lists the calls that were told from messages and wait for their result.
	open []openCall
	said map[Entry]bool
	// begun is set once a model has been called.
	begun bool
}

type openCall struct {
	id    string
	entry int
}

func newTeller(t *Transcript, spans []*query.TreeSpan) *teller {
	n := &teller{Transcript: t, executed: map[string]bool{}, asked: map[string]bool{}, said: map[Entry]bool{}}
	for _, span := range spans {
		if call, ok := callOf(span, "tool"); ok {
			all, seen := n.executed[call.Tool]
			n.executed[call.Tool] = (all || !seen) && hasResult(span, call)
		}
		if _, ok := callOf(span, "llm"); ok {
			for _, message := range span.Said().Output {
				for _, part := range message.Parts {
					n.asked[part.Tool] = n.asked[part.Tool] || isToolCall(part)
				}
			}
		}
	}
	return n
}

func hasResult(span *query.TreeSpan, call query.SpanCall) bool {
	return span.Said().Result != "" || call.Failed || call.Empty
}

func (n *teller) fromMessages(tool string) bool { return n.asked[tool] && !n.executed[tool] }

func (n *teller) tell(spans []*query.TreeSpan, answer string) {
	n.said[Entry{Kind: Remark, Text: answer}] = true
	for _, span := range spans {
		n.tellSpan(span, span.Said())
	}
	for _, call := range n.open {
		_, ran := n.executed[n.Entries[call.entry].Name]
		n.Gaps = n.Gaps || ran
	}
	n.say(Answer, answer)
}

func (n *teller) tellSpan(span *query.TreeSpan, content *conversation.Content) {
	call, isTool := callOf(span, "tool")
	_, isModel := callOf(span, "llm")
	switch {
	case isModel:
		n.tellInput(content.Input)
		n.begun = true
		n.tellOutput(content.Output, false)
	case isTool && !n.fromMessages(call.Tool):
		n.Gaps = n.Gaps || !hasResult(span, call)
		n.Entries = append(n.Entries, Entry{
			Kind: toolKind(call.Tool), Name: call.Tool, Input: content.Arguments, Text: cmp.Or(content.Result, content.Exception), Failed: call.Failed,
		})
	case span.Kind == schema.KindRetrieval || span.Kind == schema.KindMemory:
		n.tellLookup(span, content)
	case span.Kind == schema.KindReasoning:
		n.tellOutput(content.Output, true)
	case frames(span):
		n.tellInput(content.Input)
	}
}

// say tells words once, however many spans repeat them.
func (n *teller) say(kind Kind, text string) {
	entry := Entry{Kind: kind, Text: text}
	if text != "" && !n.said[entry] {
		n.said[entry], n.Entries = true, append(n.Entries, entry)
	}
}

func (n *teller) tellInput(messages []conversation.Message) {
	for _, message := range messages {
		switch text := message.Text(conversation.PartText); {
		case message.Role == conversation.RoleSystem:
			n.say(Instructions, text)
		case message.Role == conversation.RoleAssistant && !n.begun:
			n.say(Earlier, text)
		case message.Role == conversation.RoleAssistant:
		case !n.begun:
			// The task on an agent's span comes before the history of the first call, and belongs at its end.
			task := Entry{Kind: User, Text: text}
			n.Entries = slices.DeleteFunc(n.Entries, func(e Entry) bool { return e == task })
			delete(n.said, task)
			n.say(User, text)
		case !n.said[Entry{Kind: User, Text: text}]:
			n.say(Prompt, text)
		}
		for _, part := range message.Parts {
			if part.Type == conversation.PartToolResult {
				n.tellResult(part)
			}
		}
	}
}

func (n *teller) tellResult(part conversation.Part) {
	i := slices.IndexFunc(n.open, func(call openCall) bool {
		if call.id != "" && part.CallID != "" {
			return call.id == part.CallID
		}
		return part.Tool == "" || part.Tool == n.Entries[call.entry].Name
	})
	switch {
	case i >= 0:
		entry := &n.Entries[n.open[i].entry]
		entry.Text, entry.Failed = part.Text, part.Failed
		n.open = slices.Delete(n.open, i, i+1)
	case !n.begun:
		n.say(EarlierResult, part.Text)
	}
}

// tellOutput takes all the words of a thought for a plan, and of a model's only those that read like one.
func (n *teller) tellOutput(messages []conversation.Message, thought bool) {
	for _, message := range messages {
		for _, part := range message.Parts {
			words := part.Type == conversation.PartText
			switch {
			case isToolCall(part) && n.fromMessages(part.Tool):
				n.open = append(n.open, openCall{part.CallID, len(n.Entries)})
				n.Entries = append(n.Entries, Entry{Kind: toolKind(part.Tool), Name: part.Tool, Input: part.Text})
			case words && n.said[Entry{Kind: Remark, Text: part.Text}]:
			case part.Type == conversation.PartReasoning || words && (thought || statedPlan.MatchString(part.Text)):
				n.say(Plan, part.Text)
			case words:
				n.say(Remark, part.Text)
			}
		}
	}
}

func toolKind(name string) Kind {
	switch {
	case planTool.MatchString(name):
		return Plan
	case memoryTool.MatchString(name):
		return memoryKind(name)
	default:
		return Tool
	}
}

func memoryKind(operation string) Kind {
	if writes.MatchString(operation) {
		return MemoryWrite
	}
	return MemoryRead
}

func (n *teller) tellLookup(span *query.TreeSpan, content *conversation.Content) {
	entry := Entry{Kind: Retrieval, Name: span.Name, Input: content.Query, Text: content.Result, Failed: span.Failed}
	var texts []string
	for _, document := range content.Documents {
		if document.Text != "" {
			texts = append(texts, strings.TrimPrefix("["+document.ID+"] ", "[] ")+document.Text)
		}
	}
	entry.Text = cmp.Or(entry.Text, strings.Join(texts, "\n"))
	if span.Kind == schema.KindMemory {
		operation, details := memoryFacts(span)
		entry.Kind, entry.Details = memoryKind(operation), details
	}
	// A lookup that found nothing cannot be told from one whose finds were not recorded.
	n.Gaps = n.Gaps || entry.Text == "" && !entry.Failed && entry.Kind != MemoryWrite
	n.Entries = append(n.Entries, entry)
}

func memoryFacts(span *query.TreeSpan) (operation, details string) {
	if span.SpanDetail == nil {
		return span.Name, ""
	}
	text := func(key string) string {
		if value, ok := span.Attributes[key]; ok {
			return string(value.AppendText(nil))
		}
		return ""
	}
	var facts []string
	for _, key := range slices.Sorted(maps.Keys(span.Attributes)) {
		repeats := strings.HasSuffix(key, ".records") || strings.Contains(key, ".query")
		if value := text(key); strings.Contains(key, "memory.") && !repeats && len(value) <= maxDetail {
			facts = append(facts, key+"="+value)
		}
	}
	operation = cmp.Or(text("memory.operation"), text("agent.step_type"), text("agent.step.type"))
	if standard := text("gen_ai.operation.name"); standard != "memory" {
		operation = cmp.Or(standard, operation)
	}
	return cmp.Or(operation, span.Name), strings.Join(facts, ", ")
}
