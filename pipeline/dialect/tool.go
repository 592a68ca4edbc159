package dialect

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"spanledger/pipeline/facts"
	"spanledger/pipeline/facts/toolspec"
)

const (
	// maxEmptyBytes is the most that an envelope around nothing takes.
	maxEmptyBytes = 512
	// resultEdgeBytes is how much of each end of a result is searched for a sign of an error.
	resultEdgeBytes = 256
	maxResultDepth  = 5

	toolErrorType = "tool_error"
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
		request.CallID, request.Tool = facts.HashID(raw.id), in.labels.get(raw.tool)
		text := strings.TrimSpace(unquote(raw.arguments))
		if text == "" || text == "null" {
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
		return facts.Arguments{Hash: hash, Shape: in.copies.get(stringOf(shape))}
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

// readResult looks for an error, for emptiness and for the call's id in what a tool returned.
func readResult(r *reading, result string) {
	if len(result) <= maxEmptyBytes || strings.HasPrefix(result, `"{`) {
		result = unquote(result)
	}
	start, end := head(result, resultEdgeBytes), result[max(0, len(result)-resultEdgeBytes):]
	if strings.HasPrefix(result, "{") && !r.has(toolCallID) && strings.Contains(result, `"tool_call_id"`) {
		r.offer(toolCallID, toolMessage(gjson.Parse(result)).Get("tool_call_id").Str)
	}
	switch {
	case isErrorText(start, end),
		strings.HasPrefix(result, "{") && (mayReportError(start) || len(result) > len(start) && mayReportError(end)) &&
			isErrorJSON(toolMessage(gjson.Parse(result))):
		r.offer(errorType, toolErrorType)
	case len(result) <= maxEmptyBytes && isEmptyText(result, 0):
		r.flags |= facts.Empty
	}
}

func mayReportError(text string) bool { return containsAny(text, "rror", "success") }

// isErrorText knows the sentences into which frameworks turn a tool's exception.
func isErrorText(start, end string) bool {
	return hasAnyPrefix(start, []string{"An error occurred while running the tool", "Error executing tool", "Error calling tool"}) ||
		strings.HasPrefix(start, "Error") && strings.HasSuffix(end, "Please fix your mistakes.")
}

// toolMessage finds LangChain's ToolMessage inside its serialised forms. Any other object is its own message.
func toolMessage(result gjson.Result) gjson.Result {
	if strings.Contains(result.Raw, `"tool_call_id"`) {
		for _, key := range []string{"output", "kwargs", "data"} {
			if inner := result.Get(key); inner.IsObject() {
				result = inner
			}
		}
	}
	return result
}

func isErrorJSON(result gjson.Result) (failed bool) {
	result.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "isError", "is_error":
			failed = value.Type == gjson.True
			return false
		case "success":
			failed = value.Type == gjson.False
		case "status":
			failed = strings.EqualFold(value.Str, "error")
		case "type":
			failed = value.Str == "error-text" || value.Str == "error-json"
		case "error":
			failed = value.Type != gjson.False && value.Type != gjson.Number && !isEmptyJSON(value, 0)
		}
		return !failed
	})
	return failed
}

func isEmptyText(text string, depth int) bool {
	switch text = strings.TrimSpace(text); text {
	case "", "null", "None", "undefined", `""`:
		return true
	default:
		mayBeEmpty := (text[0] == '{' || text[0] == '[') && (len(text) <= len("[ ]") ||
			containsAny(text, "[]", "{}", `""`, "null"))
		return mayBeEmpty && isEmptyJSON(gjson.Parse(text), depth) && gjson.Valid(text)
	}
}

// isEmptyJSON reports whether a value is nothing, or only envelopes around nothing.
func isEmptyJSON(value gjson.Result, depth int) bool {
	switch {
	case depth > maxResultDepth:
		return false
	case value.Type == gjson.String:
		return isEmptyText(value.Str, depth+1)
	case value.Type != gjson.JSON:
		return value.Type == gjson.Null
	}
	members, payloads, empty := 0, 0, true
	toolMessage(value).ForEach(func(key, member gjson.Result) bool {
		members++
		switch cmp.Or(key.Str, "item") {
		case "type", "isError", "is_error", "status", "success", "error", "name", "id", "tool_call_id", "metadata",
			"additional_kwargs", "response_metadata", "artifact", "annotations", "_meta", "meta", "count", "total", "query":
		default:
			payloads++
			empty = isEmptyJSON(member, depth+1)
		}
		return empty
	})
	return members == 0 || payloads > 0 && empty
}
