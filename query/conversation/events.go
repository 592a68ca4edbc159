package conversation

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"spanledger/schema"
)

// eventFields is a log record's body where that is an object, and otherwise the event's attributes.
func eventFields(event schema.Event) object {
	body := find(event.Attrs, "")
	if fields := objectOf(opened(body)); fields != nil {
		return fields
	}
	fields := object{"content": body}
	for _, attr := range event.Attrs {
		fields[attr.Key] = find([]schema.Attr{attr}, attr.Key)
	}
	return fields
}

func (s span) eventField(name, field string) gjson.Result {
	if i := slices.IndexFunc(s.events, func(event schema.Event) bool { return event.Name == name }); i >= 0 {
		return eventFields(s.events[i])[field]
	}
	return gjson.Result{}
}

func (r *Reader) inputEvents(events []schema.Event) (input []Message) {
	var logged, tied bool
	var last int64
	for _, event := range events {
		if role := messageEvents[event.Name]; role != "" {
			input = append(input, r.remember(identity(event.Attrs), role, func() []Message { return readMessage(eventFields(event), role) })...)
			logged = logged || len(event.Attrs) > 0 && event.Attrs[0].Key == ""
			tied, last = tied || event.Time == last, event.Time
		}
	}
	if logged && tied {
		return inConversationOrder(input)
	}
	return input
}

// inConversationOrder mends the order of log records with equal times, which is not kept: instructions and the
// opening question come before any answer, and each result follows its call.
func inConversationOrder(input []Message) []Message {
	opening := slices.IndexFunc(input, func(m Message) bool { return m.Role == RoleUser })
	calledAt := map[string][2]int{}
	for i, message := range input {
		for j, part := range message.Parts {
			if part.Type == PartToolCall {
				calledAt[part.CallID] = [2]int{i, j + 1}
			}
		}
	}
	place := func(i int) [2]int {
		first := input[i].Parts[0]
		switch call, called := calledAt[first.CallID]; {
		case input[i].Role == RoleSystem:
			return [2]int{-2}
		case i == opening:
			return [2]int{-1}
		case first.Type == PartToolResult && called:
			return call
		default:
			return [2]int{i}
		}
	}
	order := make([]int, len(input))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int {
		a, b := place(i), place(j)
		return cmp.Or(a[0]-b[0], a[1]-b[1])
	})
	ordered := make([]Message, len(input))
	for i, from := range order {
		ordered[i] = input[from]
	}
	return ordered
}

func (r *Reader) outputEvents(events []schema.Event) (output []Message) {
	for _, event := range events {
		if event.Name == choiceEvent {
			output = append(output, r.messages(eventFields(event).first("message", "content"), RoleAssistant, 0)...)
		}
	}
	return output
}
