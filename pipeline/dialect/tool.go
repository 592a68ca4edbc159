package dialect

import (
	"strings"

	"github.com/zeebo/xxh3"

	"spanledger/pipeline/facts"
	"spanledger/pipeline/facts/toolspec"
)

// isHandoff reports whether a tool span only passes the run to another agent.
func isHandoff(r *reading) bool {
	name := r.text(toolName)
	if name == "" {
		if firstWord(r.name) == "handoff" {
			return true
		}
		name = r.subject()
	}
	if target, ok := strings.CutPrefix(name, "transfer_to_"); ok {
		// transfer_to_savings is a tool like any other.
		return containsAny(target, "agent", "assistant", "expert", "specialist", "supervisor") ||
			containsAny(head(r.raw(toolResult, output), maxEmptyBytes), "uccessfully transferred to", "goto")
	}
	return hasAnyPrefix(name, []string{"handoff to ", "handoff_to_", "transfer_back_to_"})
}

// readTool reads one execution of a tool.
func (in *Interpreter) readTool(r *reading, out *facts.Details) {
	if !r.has(toolName) {
		r.offer(toolName, r.subject())
	}
	out.Tool = in.label(r, toolName)
	if r.has(toolArguments) || r.has(input) {
		out.Arguments = in.arguments(unquote(r.raw(toolArguments, input)), r.has(toolArguments))
		// A framework may record a tool's only argument bare, or all of them in its language's own notation.
		if shape := out.Arguments.Shape; !strings.HasPrefix(shape, "{") && shape != toolspec.NotJSON {
			out.Arguments.Shape = ""
		}
	}
	if r.has(toolResult) || r.has(output) {
		readResult(r, strings.TrimSpace(r.raw(toolResult, output)))
	}
	out.CallID = facts.HashID(r.text(toolCallID))
}

func (in *Interpreter) readToolRequests(r *reading, out *facts.Details) {
	offered := in.catalog(r)
	out.Tools = offered.encoded
	out.ToolRequests = in.requests.Make(len(in.answer.requests))
	for i := range out.ToolRequests {
		raw, request := &in.answer.requests[i], &out.ToolRequests[i]
		request.CallID, request.Tool = facts.HashID(raw.id), in.labels.Get(raw.tool)
		text := strings.TrimSpace(unquote(raw.arguments))
		// Some instrumentations lose streamed arguments, and others join those of parallel calls.
		if text == "" || text == "null" || text == "{}" && r.losesArguments || raw.id == "" && strings.Contains(text, `}{"`) {
			continue
		}
		request.Arguments = in.arguments(text, true)
		shape := request.Arguments.Shape
		switch {
		case strings.HasPrefix(shape, "{"):
			request.Fault = offered.CheckValues(raw.tool, text)
		case shape == "" && offered.Tools[raw.tool] != nil && isProse(text):
			request.Arguments.Shape = toolspec.NotJSON
		}
	}
}

// arguments outlines a tool call's arguments. Only where they should be JSON is anything else a fault.
func (in *Interpreter) arguments(text string, shouldBeJSON bool) facts.Arguments {
	if isPlaceholder(text) {
		return facts.Arguments{}
	}
	if shape, hash, ok := in.shaper.Shape(bytesOf(text)); ok {
		return facts.Arguments{Hash: hash, Shape: in.copies.Get(stringOf(shape))}
	}
	arguments := facts.Arguments{Hash: max(1, uint32(xxh3.HashString(text)))}
	if shouldBeJSON && strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "{'") && !looksCut(text) {
		arguments.Shape = toolspec.NotJSON
	}
	return arguments
}

func isProse(text string) bool { return text[0] != '{' && text[0] != '[' && !isPlaceholder(text) }

// isPlaceholder knows what senders write in place of content that they withhold.
func isPlaceholder(text string) bool {
	switch string(new(folded).of(strings.Trim(text, "<>[]"))) {
	case "redacted", "masked", "notspecified", "notserializable", "n/a", "scrubbed", "omitted":
		return true
	default:
		return text == ""
	}
}

// looksCut reports whether a limit on the length of attributes may have ended the text.
func looksCut(text string) bool {
	tail := text[max(0, len(text)-maxWordBytes):]
	return len(text)%128 == 0 || len(text)%100 == 0 || len(text) == 4095 || containsAny(tail, "...", "…", "truncated")
}
