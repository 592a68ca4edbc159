package dialect

import (
	"strings"

	"github.com/tidwall/gjson"

	"spanledger/pipeline/facts"
	"spanledger/schema"
)

// readRequest reads a model or embedding request.
func (in *Interpreter) readRequest(r *reading, from *origin, out *facts.Details) {
	if r.kind != schema.KindEmbedding {
		in.readAnswer(r)
		in.readToolRequests(r, out)
		out.Prompt = in.prompt(r)
	} else if !r.hasUsage() {
		r.offer(providerUsage, trailingUsage(r.raw(output)))
	}
	if !r.hasModel() {
		r.offer(requestModel, gjson.Get(r.raw(parameters, input), "model").Str)
	}
	r.adoptLooseNames()
	out.FinishReason = in.finishReason(r)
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
	reason := in.finishReasons.Get(r.text(finishReason))
	a.listed = len(a.requests) > 0
	noRequests := a.listed || reason != facts.FinishToolCalls && !containsAny(document, "ool", "unction")
	// Azure answers with a dated name, so any other may be a deployment's.
	deployment := in.providers.Get(r.text(provider)) == "azure" && !strings.Contains(r.text(responseModel), "-20")
	described := reason != "" && r.hasUsage() && r.hasModel() && !deployment
	if described && noRequests && (r.has(responseModel) || document[0] == '[') {
		r.offer(responseID, leadingID(document))
		return
	}
	in.json.ResetBytes(bytesOf(document))
	_ = a.readValue(&in.json, "", 0) // what was read before a fault stands
	r.offer(finishReason, a.finishReason)
	// A model's structured output may have an id or a model of its own.
	if a.isResponse {
		if deployment && a.model != "" {
			r.offer(requestModel, r.text(responseModel))
			r.replace(responseModel, "")
		}
		r.offer(responseID, a.id)
		r.offer(responseModel, a.model)
		r.offer(providerUsage, a.usage)
	}
}

// trailingUsage finds the usage that follows the vectors in an embedding response, without reading them.
func trailingUsage(document string) string {
	const tailBytes = 512
	_, usage, _ := strings.Cut(document[max(0, len(document)-tailBytes):], `"usage":`)
	return usage
}

func leadingID(document string) string {
	rest, ok := strings.CutPrefix(document, `{"id":`)
	if rest = strings.TrimPrefix(rest, " "); !ok || !hasAnyPrefix(rest, []string{`"chatcmpl-`, `"resp_`, `"msg_`}) {
		return ""
	}
	id, _, _ := strings.Cut(rest[1:], `"`)
	return id
}

// prompt fingerprints the instructions and the messages, without parsing them.
func (in *Interpreter) prompt(r *reading) facts.Prompt {
	parts := in.parts[:0]
	parts = append(parts, r.raw(instructions))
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
	return facts.Prompt(in.copies.Get(stringOf(in.buffer)))
}

// finishReason is that of the first choice, unless another was cut or filtered.
func (in *Interpreter) finishReason(r *reading) string {
	reason := in.finishReasons.Get(r.text(finishReason))
	if list := r.raw(finishReason); strings.Contains(list, `",`) {
		gjson.Parse(list).ForEach(func(_, choice gjson.Result) bool {
			if other := in.finishReasons.Get(choice.Str); other == facts.FinishLength || other == facts.FinishContentFilter {
				reason = other
			}
			return reason != facts.FinishContentFilter
		})
	}
	return reason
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
