package conversation

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"
)

// messages reads whatever holds messages: a request, a response, a list, one message, bare parts or text. What names
// no role gets the given one.
func (r *Reader) messages(value gjson.Result, role string, depth int) []Message {
	value = opened(value)
	switch {
	case depth > maxDepth, value.IsObject() && !strings.HasSuffix(value.Raw, "}"): // too deep, or cut short
		return loose(role, Part{Type: PartText, Text: value.String()})
	case value.IsArray():
		var list []Message
		value.ForEach(func(_, item gjson.Result) bool {
			list = join(list, r.remember(item.Raw, role, func() []Message { return r.messages(item, role, depth+1) })...)
			return true
		})
		return list
	case value.IsObject():
		return r.object(value, role, depth)
	default:
		return loose(role, Part{Type: PartText, Text: value.String()})
	}
}

// remember reads a message once, however many later steps send it again.
func (r *Reader) remember(raw, role string, read func() []Message) []Message {
	key := xxh3.HashString128Seed(raw, xxh3.HashString(role))
	messages, known := r.known[key]
	if !known {
		messages = read()
		for _, message := range messages {
			for i := range message.Parts {
				message.Parts[i].detach()
			}
		}
		if r.known == nil {
			r.known = map[xxh3.Uint128][]Message{}
		}
		r.known[key] = messages
	}
	return messages
}

// detach copies the part's texts, which would otherwise keep alive the whole history that they were cut from.
func (p *Part) detach() {
	for _, text := range []*string{&p.Text, &p.CallID, &p.Tool, &p.MediaType} {
		*text = strings.Clone(*text)
	}
}

func (r *Reader) object(value gjson.Result, role string, depth int) []Message {
	o := objectOf(value)
	if named := roleOf(o); named != "" {
		return readMessage(o, named)
	}
	if o["type"].Str != "" || !o.has("message") {
		if part, known := readPart(value); known {
			return loose(role, part)
		}
	}
	if body := o.first("messages", "contents", "choices", "candidates", "generations", "message", "embedding", "prompt", "input", "output"); body.Exists() {
		system := o.first("system", "instructions", "systemMessages", "systemInstruction", "system_instruction")
		if o["config"].IsObject() {
			system = objectOf(o["config"]).first("systemInstruction", "system_instruction")
		}
		if role != RoleUser { // a response may echo its instructions
			system = gjson.Result{}
		}
		return slices.Concat(r.messages(system, RoleSystem, depth+1), r.messages(body, role, depth+1))
	}
	switch {
	case o["content"].Get("role").Exists() && o["content"].IsObject():
		return r.messages(o["content"], role, depth+1)
	case o.has("content", "parts", "tool_calls", "toolCalls", "function_call"):
		return readMessage(o, role)
	case o.has("finish_reason"):
		return nil
	}
	if text := payload(value); text != "{}" {
		return loose(role, Part{Type: PartText, Text: text})
	}
	return nil
}

func roleOf(o object) string {
	if role := o["role"].Str; role != "" {
		return cmp.Or(roles[strings.ToLower(role)], strings.Clone(role))
	}
	if class := o["id"].Array(); o.has("lc") && len(class) > 0 {
		return roles[strings.ToLower(class[len(class)-1].Str)]
	}
	if o["content"].Exists() || o.has("data") {
		return roles[o["type"].Str]
	}
	return ""
}

func readMessage(o object, role string) []Message {
	if inner := o.first("kwargs", "data"); inner.IsObject() { // LangChain
		o = objectOf(inner)
	}
	content := o.first("parts", "content", "contents", "text", "refusal")
	if text := content.Str; strings.HasPrefix(text, `[{"`) && role != RoleTool && isListOfParts(text) {
		content = gjson.Parse(text)
	}
	parts := appendPart(nil, Part{Type: PartReasoning, Text: o.first("reasoning_content", "reasoning").Str})
	parts = append(parts, readParts(content)...)
	if role == RoleTool || o.has("tool_call_id") {
		return splitByRole(RoleTool, resultParts(o, content, parts))
	}
	// LangChain and OpenInference list a call both among the parts and beside them.
	if !slices.ContainsFunc(parts, func(p Part) bool { return p.Type == PartToolCall }) {
		for _, call := range opened(o.first("tool_calls", "toolCalls", "function_call")).Array() {
			parts = appendPart(parts, toolCall(objectOf(call)))
		}
	}
	return splitByRole(role, parts)
}

// isListOfParts tells parts that a sender wrote out as a string from JSON that somebody typed.
func isListOfParts(text string) bool {
	_, known := readPart(gjson.Get(text, "0"))
	return known
}

// resultParts makes a result of whatever a tool's message holds.
func resultParts(o object, content gjson.Result, parts []Part) []Part {
	if inner := opened(content); inner.IsArray() && content.Type == gjson.String {
		parts = readParts(inner)
	}
	if slices.ContainsFunc(parts, func(p Part) bool { return p.Type == PartToolResult }) {
		return parts
	}
	if len(parts) == 1 && parts[0].Type == PartText && content.IsArray() {
		content = plain(parts[0].Text)
	}
	media := slices.DeleteFunc(slices.Clone(parts), func(p Part) bool { return p.Type != PartMedia })
	if len(media) > 0 {
		content = plain(textOf(parts, PartText))
	}
	return append(appendPart(nil, toolResult(o, content)), media...)
}

// splitByRole gives results a message of their own, as some providers send them in the user's.
func splitByRole(role string, parts []Part) (messages []Message) {
	for _, part := range parts {
		owner := role
		if part.Type == PartToolResult {
			owner = RoleTool
		}
		if last := len(messages) - 1; last >= 0 && messages[last].Role == owner && part.Type != PartToolResult {
			messages[last].Parts = append(messages[last].Parts, part)
		} else {
			messages = append(messages, Message{Role: owner, Parts: []Part{part}})
		}
	}
	return messages
}

// loose makes a message of a part that came without one.
func loose(role string, part Part) []Message {
	if part.Type == PartToolCall || part.Type == PartReasoning {
		role = RoleAssistant
	}
	messages := splitByRole(role, appendPart(nil, part))
	for i := range messages {
		messages[i].loose = part.Type != PartToolResult
	}
	return messages
}

// join appends messages, and gathers loose parts that follow each other into one.
func join(list []Message, more ...Message) []Message {
	for _, message := range more {
		if last := len(list) - 1; last >= 0 && message.loose && list[last].loose && list[last].Role == message.Role {
			list[last].Parts = append(list[last].Parts, message.Parts...)
		} else {
			message.Parts = slices.Clip(message.Parts) // they may be shared
			list = append(list, message)
		}
	}
	return list
}

func textOf(parts []Part, partType string) string {
	var texts []string
	for _, part := range parts {
		if part.Type == partType {
			texts = append(texts, part.Text)
		}
	}
	return strings.Join(texts, "\n")
}
