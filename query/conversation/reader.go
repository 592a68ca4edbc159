package conversation

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"spanledger/schema"
)

// Reader reads the spans of one trace. The zero value is ready. It is not safe for concurrent use.
type Reader struct {
	known map[xxh3.Uint128][]Message
}

// span is what a Reader works on.
type span struct {
	// attrs is the span's own attributes, and then those of its events.
	attrs  []schema.Attr
	events []schema.Event
}

// Read gives a span's content. Events are its span events and then its log records, with a body under the empty key.
func (r *Reader) Read(kind schema.Kind, attrs []schema.Attr, events []schema.Event) Content {
	s := span{slices.Clip(attrs), events}
	for _, event := range events {
		if messageEvents[event.Name] == "" {
			s.attrs = append(s.attrs, event.Attrs...)
		}
	}
	content := Content{Exception: find(s.attrs, "exception.message").Str}
	switch kind {
	case schema.KindTool, schema.KindGuardrail, schema.KindEvaluation:
		s.readTool(&content)
	case schema.KindRetrieval, schema.KindMemory:
		s.readLookup(&content)
	case schema.KindEmbedding: // its output is vectors
		content.Input = r.input(s)
	default:
		content.Input, content.Output = r.input(s), r.output(s)
	}
	return content
}

// keys lists where the slots may be recorded, the best first.
func keys(slots ...slot) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, slot := range slots {
			for i := range dialects {
				for _, key := range dialects[i][slot] {
					if !yield(key) {
						return
					}
				}
			}
		}
	}
}

func find(attrs []schema.Attr, key string) gjson.Result {
	i := slices.IndexFunc(attrs, func(attr schema.Attr) bool { return attr.Key == key })
	switch {
	case i < 0 || attrs[i].Value.Type == schema.TypeBytes:
		return gjson.Result{}
	case attrs[i].Value.HasText():
		return plain(attrs[i].Value.Text)
	default:
		return plain(string(attrs[i].Value.AppendText(nil)))
	}
}

// value is the best record of the slots that is held in one attribute.
func (s span) value(slots ...slot) gjson.Result {
	for key := range keys(slots...) {
		if value := find(s.attrs, key); value.Str != "" {
			return value
		}
	}
	return gjson.Result{}
}

// recorded is the messages of the best record of a slot that has any.
func (r *Reader) recorded(s span, slot slot, role string) (list []Message) {
	for key := range keys(slot) {
		if prefix, isFlat := strings.CutSuffix(key, flattened); isFlat {
			for _, item := range flatItems(s.attrs, prefix) {
				list = join(list, r.remember(identity(item), role, func() []Message { return r.messages(unflatten(item), role, 0) })...)
			}
		} else {
			list = r.messages(find(s.attrs, key), role, 0)
		}
		if len(list) > 0 {
			break
		}
	}
	return list
}

func (r *Reader) input(s span) []Message {
	input := r.recorded(s, slotInput, RoleUser)
	if len(input) == 0 {
		input = r.inputEvents(s.events)
	}
	if len(input) == 0 || input[0].Role != RoleSystem {
		input = slices.Concat(r.recorded(s, slotSystem, RoleSystem), input)
	}
	return nameResults(input)
}

func (r *Reader) output(s span) []Message {
	output := loose(RoleAssistant, Part{Type: PartReasoning, Text: s.value(slotReasoning).Str})
	answer := r.recorded(s, slotOutput, RoleAssistant)
	if len(answer) == 0 {
		answer = r.outputEvents(s.events)
	}
	return join(join(output, answer...), r.recorded(s, slotToolCalls, RoleAssistant)...)
}

// nameResults gives each result its tool's name. Langfuse sends that name as the role, in place of "tool".
func nameResults(input []Message) []Message {
	toolOf, called := map[string]string{}, map[string]bool{}
	for i, message := range input {
		if called[message.Role] && roles[message.Role] == "" {
			result := Part{Type: PartToolResult, Tool: message.Role, Text: payload(plain(textOf(message.Parts, PartText)))}
			input[i] = Message{Role: RoleTool, Parts: appendPart(nil, result)}
		}
		for j, part := range message.Parts {
			switch {
			case part.Type == PartToolCall:
				toolOf[part.CallID], called[part.Tool] = part.Tool, true
			case part.Type == PartToolResult && part.Tool == "" && part.CallID != "":
				input[i].Parts = slices.Clone(input[i].Parts)
				input[i].Parts[j].Tool = toolOf[part.CallID]
			}
		}
	}
	return input
}

// readTool also reads Strands' events, in which the arguments are a message and the result is a choice.
func (s span) readTool(into *Content) {
	into.CallID = s.value(slotCallID).Str
	into.Arguments = cmp.Or(payload(s.value(slotArguments, slotInput)), payload(s.eventField(toolEvent, "content")))
	into.Result = cmp.Or(payload(s.value(slotResult, slotOutput)), payload(s.eventField(choiceEvent, "message")))
}

func (s span) readLookup(into *Content) {
	into.Query = payload(s.value(slotQuery, slotArguments, slotInput))
	result := s.value(slotDocuments, slotResult, slotOutput)
	var items []gjson.Result
	for key := range keys(slotDocuments) {
		if prefix, isFlat := strings.CutSuffix(key, flattened); isFlat && items == nil {
			for _, item := range flatItems(s.attrs, prefix) {
				items = append(items, unflatten(item))
			}
		}
	}
	if list := opened(result); items == nil && list.IsArray() {
		items = list.Array()
	}
	for _, item := range items {
		into.Documents = append(into.Documents, readDocument(item))
	}
	if items == nil {
		into.Result = payload(result)
	}
}

func readDocument(item gjson.Result) Document {
	o := objectOf(opened(item))
	if inner := o.first("document", "kwargs"); inner.IsObject() {
		o = objectOf(inner)
	}
	document := Document{ID: o.text("id"), Text: canonical(o.first("content", "text", "page_content", "pageContent", "memory"))}
	if document == (Document{}) {
		document.Text = canonical(item)
	}
	if score := o["score"]; score.Type == gjson.Number {
		document.Score = &score.Num
	}
	return document
}
