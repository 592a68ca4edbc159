package conversation

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"
)

// readParts reads a message's content: text, one part or a list of them.
func readParts(value gjson.Result) (parts []Part) {
	if value.IsObject() && value.Get("parts").IsArray() {
		value = value.Get("parts")
	}
	for _, item := range value.Array() {
		part, known := readPart(item)
		if !known {
			part = Part{Type: PartText, Text: canonical(item)}
		}
		parts = appendPart(parts, part)
	}
	return parts
}

// appendPart leaves out a part with nothing in it.
func appendPart(parts []Part, part Part) []Part {
	if part.Text == "" && (part.Type == PartText || part.Type == PartReasoning) {
		return parts
	}
	// Some dialects give a call's id only when the call is sent back, so the id cannot tell calls apart.
	identity := part.Tool + part.MediaType
	if part.Type == PartToolResult {
		identity = part.CallID
	}
	part.key = xxh3.HashStringSeed(strings.TrimSpace(part.Text), xxh3.HashString(part.Type+identity))
	return append(parts, part)
}

func readPart(value gjson.Result) (part Part, known bool) {
	if !value.IsObject() {
		return Part{Type: PartText, Text: value.String()}, true
	}
	name, o := nameOfPart(objectOf(value))
	switch part.Type = partTypes[name]; part.Type {
	case PartText:
		part.Text = o.text("text", "content", "refusal")
		if o["thought"].Bool() {
			part.Type = PartReasoning
		}
	case PartReasoning:
		part.Text = reasoningText(o)
	case PartToolCall:
		part = toolCall(o)
	case PartToolResult:
		part = toolResult(o, o.first("response", "result", "output", "content"))
	case PartMedia:
		part.MediaType = cmp.Or(o.text("mime_type", "mimeType", "media_type", "mediaType"), o["source"].Get("media_type").Str,
			o.text("modality"), strings.TrimSuffix(strings.TrimPrefix(name, "input_"), "_url"))
	default:
		// A provider's own bookkeeping, which the model neither reads nor writes.
		return Part{Type: PartText}, name == "custom" || name == "item_reference"
	}
	return part, true
}

// nameOfPart finds what a part calls itself, and the object that holds its fields.
func nameOfPart(o object) (name string, fields object) {
	if o.has("message_content") && !o.has("tool_call") {
		o = objectOf(o["message_content"])
	}
	if name := o["type"].Str; name != "" && name != "function" {
		return name, o
	}
	for key, inner := range o {
		if partTypes[key] != "" && inner.IsObject() && len(o) <= 2 {
			return key, objectOf(inner)
		}
	}
	switch {
	case o["function"].IsObject() || o.has("toolName"):
		return "tool_call", o
	case o["text"].Type == gjson.String && !o.has("toolCalls"):
		return "text", o
	default:
		return "", o
	}
}

func reasoningText(o object) string {
	value := o.first("thinking", "text", "content", "reasoningText", "summary")
	if joined := value.Get("#.text"); value.IsArray() {
		var texts []string
		for _, text := range joined.Array() {
			texts = append(texts, text.Str)
		}
		return strings.Join(texts, "\n")
	}
	if value.IsObject() {
		return value.Get("text").Str
	}
	return value.Str
}

var callIDKeys = []string{"call_id", "callId", "tool_call_id", "toolCallId", "tool_use_id", "toolUseId", "id"}

func toolCall(o object) Part {
	if o["tool_call"].IsObject() {
		o = objectOf(o["tool_call"])
	}
	id := o.text(callIDKeys...)
	if o["function"].IsObject() {
		o = objectOf(o["function"])
	}
	arguments := canonical(o.first("arguments", "args", "input"))
	return Part{Type: PartToolCall, CallID: id, Tool: o.text("name", "toolName"), Text: arguments}
}

func toolResult(o object, result gjson.Result) Part {
	failed := o.first("is_error", "isError").Bool() || o["status"].Str == "error" ||
		result.IsObject() && strings.HasPrefix(result.Get("type").Str, "error-")
	return Part{Type: PartToolResult, CallID: o.text(callIDKeys...), Tool: o.text("name", "toolName"), Text: payload(result), Failed: failed}
}
