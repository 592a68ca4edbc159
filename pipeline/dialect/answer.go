package dialect

import (
	"strings"

	"github.com/go-faster/jx"
)

const (
	maxAnswerDepth  = 8
	maxToolRequests = 128
)

// answer is what a model's answer holds, in whichever provider's or framework's form.
type answer struct {
	id, model, finishReason, usage string
	requests                       []rawRequest
	// listed says that the requests came from attributes, which the document would only repeat.
	listed     bool
	isResponse bool
}

type rawRequest struct {
	index         uint32
	id, tool      string
	arguments     string
	kind          string
	hasArguments  bool
	providersTool bool
}

func (a *answer) reset() { *a = answer{requests: a.requests[:0]} }

func (a *answer) readListed(values []listedValue) {
	for _, value := range values {
		switch value.field {
		case requestedName:
			a.request(value.index).tool = value.text
		case requestedID:
			a.request(value.index).id = value.text
		case requestedArguments:
			a.request(value.index).arguments = value.text
		}
	}
}

func (a *answer) request(index uint32) *rawRequest {
	for i := range a.requests {
		if a.requests[i].index == index {
			return &a.requests[i]
		}
	}
	if len(a.requests) == maxToolRequests {
		return &rawRequest{}
	}
	a.requests = append(a.requests, rawRequest{index: index})
	return &a.requests[len(a.requests)-1]
}

func (a *answer) readValue(d *jx.Decoder, under string, depth int) error {
	switch next := d.Next(); {
	case next == jx.Array && depth < maxAnswerDepth:
		return d.Arr(func(d *jx.Decoder) error { return a.readValue(d, under, depth+1) })
	case next == jx.Object && depth < maxAnswerDepth:
		var request rawRequest
		err := a.readObject(d, &request, under, depth)
		if err == nil && !a.listed && request.isToolRequest(under) && len(a.requests) < maxToolRequests {
			a.requests = append(a.requests, request)
		}
		return err
	default:
		return d.Skip()
	}
}

func (a *answer) readObject(d *jx.Decoder, request *rawRequest, under string, depth int) error {
	return d.ObjBytes(func(d *jx.Decoder, key []byte) error {
		switch string(key) {
		case "id", "responseId", "response_id":
			if depth == 0 {
				return readString(d, &a.id)
			}
			return readString(d, &request.id)
		case "call_id", "toolCallId", "toolUseId":
			request.id = ""
			return readString(d, &request.id)
		case "name", "toolName":
			return readString(d, &request.tool)
		case "type":
			return readString(d, &request.kind)
		case "arguments", "args", "input":
			request.hasArguments = true
			return readRaw(d, &request.arguments)
		case "providerExecuted":
			request.providersTool = true
		case "function":
			if d.Next() == jx.Object && depth < maxAnswerDepth {
				return a.readObject(d, request, under, depth+1)
			}
		case "model", "modelVersion", "model_version", "model_name":
			return readString(d, &a.model)
		case "finish_reason", "finishReason", "stop_reason", "stopReason":
			return readString(d, &a.finishReason)
		case "reason":
			if under == "incomplete_details" {
				return readString(d, &a.finishReason)
			}
		case "usage", "usageMetadata", "usage_metadata":
			if depth == 0 && d.Next() == jx.Object {
				a.isResponse = true
				return readRaw(d, &a.usage)
			}
		case "object":
			a.isResponse = a.isResponse || depth == 0
		case "choices", "candidates", "generations", "response_metadata":
			a.isResponse = true
			fallthrough
		case "parts", "content", "message", "output", "kwargs", "generation_info", "generationInfo",
			"incomplete_details", "tool_calls", "toolCalls", "invalid_tool_calls", "toolUse", "functionCall",
			"function_call":
			return a.readValue(d, stringOf(key), depth+1)
		}
		return d.Skip()
	})
}

// isToolRequest tells a request for one of the application's tools from other named things in an answer.
func (r *rawRequest) isToolRequest(under string) bool {
	if r.tool == "" || r.providersTool {
		return false
	}
	switch r.kind {
	case "tool_call", "tool-call", "tool_use", "toolUse", "function", "function_call", "invalid_tool_call":
		return true
	case "":
		return r.hasArguments && r.id != "" || containsAny(under, "call", "Call", "toolUse")
	default:
		return false
	}
}

// readString keeps the first string that it is given.
func readString(d *jx.Decoder, into *string) error {
	if d.Next() != jx.String || *into != "" {
		return d.Skip()
	}
	text, err := d.StrBytes()
	*into = stringOf(text)
	return err
}

func readRaw(d *jx.Decoder, into *string) error {
	raw, err := d.Raw()
	*into = strings.TrimSpace(stringOf(raw))
	return err
}
