package dialect

import (
	"strings"

	"github.com/go-faster/jx"

	"spanledger/pipeline/facts"
	"spanledger/schema"
)

const (
	maxAnswerDepth  = 8
	maxToolRequests = 128
)

// readRequest reads a model or embedding request.
func (in *Interpreter) readRequest(r *reading, from *origin, out *facts.Details) {
	if r.kind != schema.KindEmbedding {
		in.readAnswer(r)
		in.readToolRequests(r, out)
		out.Prompt = in.prompt(r)
	}
	out.FinishReason = in.finishReasons.get(r.text(finishReason))
	out.ResponseID, out.CallID = facts.HashID(r.text(responseID)), facts.HashID(r.text(callID))
	in.readUsage(r, from, out)
}

// readAnswer takes from the model's answer what the attributes leave out.
func (in *Interpreter) readAnswer(r *reading) {
	a := &in.answer
	a.readListed(r.listed)
	document := r.raw(response, output)
	if !strings.HasPrefix(document, "{") && !strings.HasPrefix(document, "[") {
		return
	}
	// Messages hold only tool requests and a finish reason, whereas a provider's whole answer has usage too.
	reason := in.finishReasons.get(r.text(finishReason))
	a.listed = len(a.requests) > 0
	noRequests := a.listed || reason != facts.FinishToolCalls && !containsAny(document, "ool", "unction")
	described := reason != "" && r.hasUsage() && r.hasModel()
	if described && noRequests && (r.has(responseModel) || document[0] == '[') {
		r.offer(responseID, leadingID(document))
		return
	}
	in.json.ResetBytes(bytesOf(document))
	_ = a.readValue(&in.json, "", 0) // what was read before a fault stands
	r.offer(finishReason, a.finishReason)
	r.offer(responseID, a.id)
	r.offer(responseModel, a.model)
	r.offer(providerUsage, a.usage)
}

func leadingID(document string) string {
	rest, ok := strings.CutPrefix(document, `{"id":`)
	if rest = strings.TrimPrefix(rest, " "); !ok || !strings.HasPrefix(rest, `"`) {
		return ""
	}
	id, _, _ := strings.Cut(rest[1:], `"`)
	return id
}

// answer is what a model's answer holds, in whichever provider's or framework's form.
type answer struct {
	id, model, finishReason, usage string
	requests                       []rawRequest
	// listed says that the requests came from attributes, which the document would only repeat.
	listed bool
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
		err := a.readObject(d, &request, depth)
		if err == nil && !a.listed && request.isToolRequest(under) && len(a.requests) < maxToolRequests {
			a.requests = append(a.requests, request)
		}
		return err
	default:
		return d.Skip()
	}
}

func (a *answer) readObject(d *jx.Decoder, request *rawRequest, depth int) error {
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
				return a.readObject(d, request, depth+1)
			}
		case "model", "modelVersion", "model_version", "model_name":
			return readString(d, &a.model)
		case "finish_reason", "finishReason", "stop_reason", "stopReason", "reason":
			return readString(d, &a.finishReason)
		case "usage", "usageMetadata", "usage_metadata":
			if depth == 0 && d.Next() == jx.Object {
				return readRaw(d, &a.usage)
			}
		case "parts", "content", "choices", "message", "output", "candidates", "generations", "kwargs",
			"response_metadata", "incomplete_details", "tool_calls", "toolCalls", "invalid_tool_calls", "toolUse",
			"functionCall", "function_call":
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
		return r.hasArguments || containsAny(under, "all", "toolUse")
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

// prompt fingerprints the instructions and the messages, without parsing them.
func (in *Interpreter) prompt(r *reading) facts.Prompt {
	parts := append(in.parts[:0], r.raw(instructions))
	if !r.has(messages) {
		for i := range r.listed {
			if r.listed[i].field == messagePart {
				parts = append(parts, r.listed[i].text)
			}
		}
	}
	if len(parts) == 1 {
		parts = append(parts, r.raw(messages, input))
	}
	in.parts, in.buffer = parts, facts.AppendPrompt(in.buffer[:0], parts)
	return facts.Prompt(in.copies.get(stringOf(in.buffer)))
}

// finishName maps providers' words for the same ending to one.
func finishName(reason string) string {
	reason = strings.ToLower(clean(reason))
	// Python writes an enum as FinishReason.STOP, and a tuple as ('stop',).
	reason = strings.Trim(reason[strings.LastIndexByte(reason, '.')+1:], "[](),' ")
	switch fold(reason) {
	case "stop", "endturn", "stopsequence", "complete", "completed", "eos":
		return facts.FinishStop
	case "length", "maxtokens", "maxoutputtokens", "modellength", "modelcontextwindowexceeded":
		return facts.FinishLength
	case "toolcalls", "toolcall", "tooluse", "functioncall":
		return facts.FinishToolCalls
	case "contentfilter", "contentfiltered", "guardrailintervened", "safety", "refusal", "prohibitedcontent",
		"blocklist", "spii", "recitation", "imagesafety", "modelarmor":
		return facts.FinishContentFilter
	default:
		return reason
	}
}
