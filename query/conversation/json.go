package conversation

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

// maxDepth is how many wrappers are looked into. What lies deeper is shown as it was sent.
const maxDepth = 8

// object is the members of a JSON object.
type object map[string]gjson.Result

func objectOf(value gjson.Result) object {
	if !value.IsObject() {
		return nil
	}
	return value.Map()
}

// first is the first of the members that holds something.
func (o object) first(keys ...string) gjson.Result {
	for _, key := range keys {
		if value := o[key]; value.Type != gjson.Null && (value.Type != gjson.String || value.Str != "") {
			return value
		}
	}
	return gjson.Result{}
}

func (o object) has(keys ...string) bool { return o.first(keys...).Exists() }

func (o object) text(keys ...string) string { return o.first(keys...).String() }

func plain(text string) gjson.Result { return gjson.Result{Type: gjson.String, Str: text} }

// opened reads the JSON that a string holds, if it does. A list of objects is taken on trust: checking would double
// the work on a long history, and a list that a sender cut short still has its first messages.
func opened(value gjson.Result) gjson.Result {
	text := strings.TrimSpace(value.Str)
	if strings.HasPrefix(text, `[{"`) || text != "" && strings.ContainsAny(text[:1], `[{"`) && json.Valid([]byte(text)) {
		return gjson.Parse(text)
	}
	return value
}

// canonical is a value's text. Equal JSON gives equal text, however it was spaced, ordered and escaped.
func canonical(value gjson.Result) string {
	text := value.String()
	if trimmed := strings.TrimSpace(text); trimmed == "" || !strings.ContainsAny(trimmed[:1], "[{") || !json.Valid([]byte(text)) {
		return text
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var decoded any
	_ = decoder.Decode(&decoded) // it is valid
	return encode(decoded)
}

func encode(value any) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // maps, lists and scalars always encode
	return strings.TrimSuffix(out.String(), "\n")
}

// payload is a tool's arguments or result, without the envelopes that frameworks put around them.
func payload(value gjson.Result) string {
	for range maxDepth {
		inner, wrapped := unwrapPayload(value)
		if !wrapped {
			break
		}
		value = inner
	}
	return canonical(value)
}

func unwrapPayload(value gjson.Result) (inner gjson.Result, wrapped bool) {
	switch {
	case value.Type == gjson.String:
		inner = opened(value)
		return inner, inner.Raw != value.Raw
	case value.IsArray():
		return textBlocks(value)
	}
	o := objectOf(value)
	switch kind := o["type"].Str; {
	case o.has("lc") && o.has("kwargs"): // a serialized LangChain message
		inner = o["kwargs"].Get("content")
	case kind == "tool" && o.has("data"):
		inner = o["data"].Get("content")
	case len(o) == 1 && o["output"].Get("lc").Exists():
		inner = o["output"]
	case len(o) == 2 && o.has("value") && (strings.HasSuffix(kind, "text") || strings.HasSuffix(kind, "json")): // Vercel
		inner = o["value"]
	case len(o) == 1 && o["result"].Type == gjson.String: // Google ADK
		inner = o["result"]
	case len(o) <= 2 && o["args"].IsArray(): // a decorated function
		inner = soleArgument(o)
	case len(o) == 1 || len(o) == 2 && o["isError"].IsBool(): // MCP
		return textBlocks(o["content"])
	}
	return inner, inner.Exists()
}

func soleArgument(call object) gjson.Result {
	positional, named := call["args"].Array(), call["kwargs"]
	switch {
	case len(positional) == 0:
		return named
	case len(positional) == 1 && len(objectOf(named)) == 0 && (named.Exists() || len(call) == 1):
		return positional[0]
	default:
		return gjson.Result{}
	}
}

// textBlocks joins a list that holds nothing but blocks of text.
func textBlocks(list gjson.Result) (joined gjson.Result, ok bool) {
	if !list.IsArray() {
		return joined, false
	}
	var texts []string
	for _, item := range list.Array() {
		block := objectOf(item)
		if !block["text"].Exists() || len(block) > 1 && block["type"].Str != "text" {
			return joined, false
		}
		texts = append(texts, block["text"].String())
	}
	return plain(strings.Join(texts, "\n")), texts != nil
}
