package conversation

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"spanledger/pipeline/dialect"
	"spanledger/schema"
)

func attrs(pairs ...string) (list []schema.Attr) {
	for i := 0; i < len(pairs); i += 2 {
		list = append(list, schema.Attr{Key: pairs[i], Value: schema.String(pairs[i+1])})
	}
	return list
}

func brief(messages []Message) string {
	var all []string
	for _, message := range messages {
		text := message.Role
		for _, part := range message.Parts {
			text += fmt.Sprintf(" %s(%s)", part.Type, strings.Join(strings.Fields(fmt.Sprint(part.CallID, " ", part.Tool, " ", part.MediaType, " ", part.Text)), " "))
			if part.Failed {
				text += "!"
			}
		}
		all = append(all, text)
	}
	return strings.Join(all, " | ")
}

func TestEveryProvidersMessagesGiveOneForm(t *testing.T) {
	const want = `system text(Be brief.) | user text(Look) media(image) | assistant reasoning(Hm.) tool_call(c1 find {"a":"é","b":1}) | tool tool_result(c1 find none)`
	for name, sent := range map[string][]schema.Attr{
		"conventions": attrs("gen_ai.system_instructions", `[{"type":"text","content":"Be brief."}]`, "gen_ai.input.messages", `[
			{"role":"user","parts":[{"type":"text","content":"Look"},{"type":"blob","modality":"image","content":"AAAA"}]},
			{"role":"assistant","parts":[{"type":"reasoning","content":"Hm."},{"type":"tool_call","id":"c1","name":"find","arguments":{"b":1,"a":"é"}}]},
			{"role":"tool","parts":[{"type":"tool_call_response","id":"c1","response":"none"}]}]`),
		"chat completions": attrs("input.value", `{"messages":[{"role":"developer","content":"Be brief."},
			{"role":"user","content":[{"type":"text","text":"Look"},{"type":"image_url","image_url":{"url":"data:AAAA"}}]},
			{"role":"assistant","reasoning_content":"Hm.","tool_calls":[{"id":"c1","type":"function","function":{"name":"find","arguments":"{\"b\": 1, \"a\": \"\\u00e9\"}"}}]},
			{"role":"tool","tool_call_id":"c1","content":"none"}]}`),
		"responses": attrs("langfuse.observation.input", `{"instructions":"Be brief.","input":[
			{"role":"user","content":[{"type":"input_text","text":"Look"},{"type":"input_image","image_url":"data:AAAA"}]},
			{"type":"reasoning","summary":[{"type":"summary_text","text":"Hm."}]},
			{"type":"function_call","id":"fc","call_id":"c1","name":"find","arguments":"{\"a\":\"é\",\"b\":1}"},
			{"type":"function_call_output","call_id":"c1","output":"none"}]}`),
		"anthropic": attrs("mlflow.spanInputs", `{"system":[{"type":"text","text":"Be brief."}],"messages":[
			{"role":"user","content":[{"type":"text","text":"Look"},{"type":"image","source":{"data":"AAAA"}}]},
			{"role":"assistant","content":[{"type":"thinking","thinking":"Hm."},{"type":"tool_use","id":"c1","name":"find","input":{"a":"é","b":1}}]},
			{"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":[{"type":"text","text":"none"}]}]}]}`),
		"gemini": attrs("gcp.vertex.agent.llm_request", `{"config":{"system_instruction":{"parts":[{"text":"Be brief."}]}},"contents":[
			{"role":"user","parts":[{"text":"Look"},{"inline_data":{"mime_type":"image","data":"AAAA"}}]},
			{"role":"model","parts":[{"text":"Hm.","thought":true},{"function_call":{"id":"c1","name":"find","args":{"a":"é","b":1}}}]},
			{"role":"user","parts":[{"function_response":{"id":"c1","name":"find","response":{"result":"none"}}}]}]}`),
		"flattened, past ten": attrs("gen_ai.prompt.10.role", "tool", "gen_ai.prompt.10.tool_call_id", "c1", "gen_ai.prompt.10.content", "none",
			"gen_ai.prompt.0.role", "system", "gen_ai.prompt.0.content", "Be brief.",
			"gen_ai.prompt.1.role", "user", "gen_ai.prompt.1.content", `[{"type":"text","text":"Look"},{"type":"image_url"}]`,
			"gen_ai.prompt.2.role", "assistant", "gen_ai.prompt.2.reasoning", "Hm.", "gen_ai.prompt.2.tool_calls.0.id", "c1",
			"gen_ai.prompt.2.tool_calls.0.name", "find", "gen_ai.prompt.2.tool_calls.0.arguments", `{"a":"é","b":1}`),
	} {
		if got := brief(new(Reader).Read(schema.KindLLM, sent, nil).Input); got != want {
			t.Errorf("%s gives\n%s\nwant\n%s", name, got, want)
		}
	}
}

func TestWhatIsNoMessageIsKeptAsText(t *testing.T) {
	for sent, want := range map[string]string{
		"[INFO] started": "user text([INFO] started)",
		`{"ticket": 7}`:  `user text({"ticket":7})`,
		`[{"role":"user","content":"[{\"sku\":1}]"}]`:            `user text([{"sku":1}])`,
		`[{"role":"user","content":"whole"},{"role":"assist`:     `user text(whole) | user text({"role":"assist)`,
		`[{"role":"critic","content":[{"type":"new","x":"y"}]}]`: `critic text({"type":"new","x":"y"})`,
	} {
		if got := brief(new(Reader).Read(schema.KindLLM, attrs("input.value", sent), nil).Input); got != want {
			t.Errorf("%s gives %s, want %s", sent, got, want)
		}
	}
}

func TestALookupHasItsQueryAndWhatCameBack(t *testing.T) {
	for kind, sent := range map[schema.Kind][]schema.Attr{
		schema.KindMemory: attrs("gen_ai.memory.query.text", "refunds", "gen_ai.memory.records", `[{"id":"d1","content":"30 days","score":0.5}]`),
		schema.KindRetrieval: append(attrs("input.value", "refunds", "retrieval.documents.0.document.id", "d1", "retrieval.documents.0.document.content", "30 days"),
			schema.Attr{Key: "retrieval.documents.0.document.score", Value: schema.Double(0.5)}),
	} {
		got := new(Reader).Read(kind, sent, nil)
		if want := `{"query":"refunds","documents":[{"id":"d1","text":"30 days","score":0.5}]}`; encode(got) != want {
			t.Errorf("%s gives %s", kind, encode(got))
		}
	}
}

func TestLogRecordsWithOneTimeAreReadInTheOrderOfAConversation(t *testing.T) {
	record := func(role, body string) schema.Event {
		return schema.Event{Time: 1, Name: "gen_ai." + role + ".message", Attrs: attrs("", body)}
	}
	got := brief(new(Reader).Read(schema.KindLLM, nil, []schema.Event{
		record("tool", `{"id":"b","content":"2"}`), record("tool", `{"id":"a","content":"1"}`),
		record("assistant", `{"tool_calls":[{"id":"a","function":{"name":"f"}},{"id":"b","function":{"name":"g"}}]}`),
		record("user", `{"content":"Hi"}`), record("system", "Be brief."),
	}).Input)
	if want := "system text(Be brief.) | user text(Hi) | assistant tool_call(a f) tool_call(b g) | tool tool_result(a f 1) | tool tool_result(b g 2)"; got != want {
		t.Errorf("got %s", got)
	}
}

// said is a model call whose messages are one word each.
func said(input, output string) Content {
	var messages []string
	for word := range strings.FieldsSeq(input) {
		messages = append(messages, fmt.Sprintf(`{"role":"user","content":%q}`, word))
	}
	return new(Reader).Read(schema.KindLLM, attrs("input.value", "["+strings.Join(messages, ",")+"]", "output.value", output), nil)
}

func TestOnlyWhatThePreviousCallLackedIsNew(t *testing.T) {
	main, aside := said("rules ask again", "reply"), said("rules summarize", "summary")
	for input, want := range map[string]struct {
		fresh    string
		previous schema.SpanID
	}{
		"rules ask again reply more":    {"more", schema.SpanID{1}},
		"rules ask again reply again":   {"again", schema.SpanID{1}},
		"changed ask again reply more":  {"changed more", schema.SpanID{1}},
		"rules again reply more":        {"more", schema.SpanID{1}},
		"rules summarize summary again": {"again", schema.SpanID{2}},
		"another matter":                {"another matter", schema.SpanID{}},
	} {
		call := said(input, "")
		call.Continue(aside.History(schema.SpanID{2}), main.History(schema.SpanID{1}))
		call.OmitRepeated()
		var fresh []string
		for _, message := range call.Input {
			fresh = append(fresh, message.Text(PartText))
		}
		if strings.Join(fresh, " ") != want.fresh || call.Previous != want.previous || call.Omitted+len(fresh) != len(strings.Fields(input)) {
			t.Errorf("of %q, %q is new after %s", input, fresh, call.Previous)
		}
	}
}

// A short value under a key that the write path does not take for content would be missed by text search.
func TestEveryKeyThatIsReadIsStoredAsContent(t *testing.T) {
	interpreter, err := dialect.New(dialect.DefaultConfig())
	if err != nil {
		t.Fatal(err)
	}
	for key := range keys(slotSystem, slotInput, slotOutput, slotReasoning, slotToolCalls, slotArguments, slotResult, slotQuery, slotDocuments) {
		if !strings.HasSuffix(key, flattened) && !interpreter.IsContent(key) {
			t.Errorf("%s is not content", key)
		}
	}
}

func TestAnyJSONIsReadIntoMessagesWithParts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	words := strings.Fields("role content parts type text tool user messages message tool_calls function kwargs lc id args output value tool_result toolUse summary reasoning")
	var value func(depth int) any
	value = func(depth int) any {
		word := func() string { return words[random.IntN(len(words))] }
		switch choice := random.IntN(6); {
		case depth == 0 || choice == 0:
			return []any{word(), word(), "", 1, nil}[random.IntN(5)]
		case choice == 1:
			return []any{value(depth - 1), value(depth - 1)}
		case choice == 2:
			return encode(value(depth - 1))
		default:
			return map[string]any{word(): value(depth - 1), word(): value(depth - 1), word(): value(0)}
		}
	}
	texts := []string{`[{"a":` + strings.Repeat("[", 1<<20), strings.Repeat(`{"messages":`, 5000) + "1" + strings.Repeat("}", 5000)}
	for range 3000 {
		text := encode(value(4))
		texts = append(texts, text, text[:random.IntN(len(text))])
	}
	for _, text := range texts {
		sent := attrs("input.value", text, "gen_ai.completion.0.content", text)
		new(Reader).Read(schema.KindTool, sent, nil)
		new(Reader).Read(schema.KindRetrieval, sent, nil)
		content := new(Reader).Read(schema.KindLLM, sent, nil)
		for _, message := range append(content.Input, content.Output...) {
			if message.Role == "" || len(message.Parts) == 0 {
				t.Fatalf("%.200s gives the message %+v", text, message)
			}
		}
	}
}
