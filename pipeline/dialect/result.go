package dialect

import (
	"strings"

	"github.com/tidwall/gjson"

	"spanledger/pipeline/facts"
)

const (
	// maxEmptyBytes is the most that an envelope around nothing takes.
	maxEmptyBytes = 512
	// resultEdgeBytes is how much of each end of a result is searched for a sign of an error.
	resultEdgeBytes = 256
	maxResultDepth  = 5

	toolErrorType = "tool_error"
)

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

func mayReportError(text string) bool { return containsAny(text, "rror", "success", `"ok"`) }

// isErrorText knows the sentences into which frameworks turn a tool's exception, and Python's way
// of writing an MCP result.
func isErrorText(start, end string) bool {
	return hasAnyPrefix(start, []string{"An error occurred while running the tool", "Error executing tool", "Error calling tool"}) ||
		strings.HasPrefix(start, "Error") && strings.HasSuffix(end, "Please fix your mistakes.") ||
		strings.Contains(end, "True") && containsAny(end, "isError=True", "'isError': True")
}

// toolMessage finds LangChain's ToolMessage inside its serialised forms. Any other object is its own message.
func toolMessage(result gjson.Result) gjson.Result {
	if strings.Contains(result.Raw, `"tool_call_id"`) ||
		containsAny(head(result.Raw, resultEdgeBytes), `"constructor"`, `"type":"tool"`, `"type": "tool"`) {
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
		case "success", "ok":
			failed = value.Type == gjson.False
		case "result", "output": // JSON-RPC's or a framework's envelope around an MCP result
			failed = value.IsObject() && value.Get("isError").Type == gjson.True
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
	if message := toolMessage(value); message.Get("tool_call_id").Exists() {
		return isEmptyJSON(message.Get("content"), depth+1)
	}
	members, payloads, empty := 0, 0, true
	value.ForEach(func(key, member gjson.Result) bool {
		if members++; !isEnvelope(key.Str, member) {
			payloads++
			empty = isEmptyJSON(member, depth+1)
		}
		return empty
	})
	return members == 0 || payloads > 0 && empty
}

// isEnvelope reports whether a member describes a result, and is no part of it.
func isEnvelope(key string, value gjson.Result) bool {
	switch key {
	case "isError", "is_error", "error", "annotations", "_meta", "meta", "query":
		return true
	case "type":
		return value.Str == "text" || value.Str == "json"
	case "status":
		return value.Str == "success" || value.Str == "ok"
	case "count", "total":
		return value.Raw == "0"
	default:
		return key == "success"
	}
}
