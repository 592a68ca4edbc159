package main

import (
	"crypto/rand"
	"maps"
	"strings"
	"time"
)

// turn is one answer of the model, and the tokens that it claims to have used.
type turn struct {
	text                             string
	tools                            []toolCall
	input, cached, output, reasoning int
}

type toolCall struct {
	name, orderID string
}

// nextTurn picks the answer by how many the conversation already holds, so the server keeps no state.
func nextTurn(req request) turn {
	script := []turn{
		{
			tools: []toolCall{{"look_up_order", "A-1001"}, {"look_up_order", "A-1002"}},
			input: 1311, output: 187, reasoning: 128,
		},
		{
			tools: []toolCall{{"refund_order", "A-1002"}},
			input: 1453, cached: 1280, output: 93, reasoning: 64,
		},
		{
			text:  "Order A-1001 is on its way. Order A-1002 was lost, so I have refunded it.",
			input: 1529, cached: 1408, output: 23,
		},
	}
	answered := 0
	for _, message := range req.Messages {
		if message.Role == "assistant" {
			answered++
		}
	}
	return script[min(answered, len(script)-1)]
}

func completion(req request, t turn) string {
	message := object{"role": "assistant", "content": t.text}
	if len(t.tools) > 0 {
		message = object{"role": "assistant", "content": nil, "tool_calls": t.toolCalls()}
	}
	answer := envelope(req, "chat.completion")
	answer["choices"] = []object{{"index": 0, "message": message, "finish_reason": t.finishReason()}}
	answer["usage"] = t.usage()
	return encode(answer)
}

// stream gives the answer as server-sent events. As at OpenAI, usage comes last, and only on request.
func stream(req request, t turn) string {
	var events strings.Builder
	chunk := envelope(req, "chat.completion.chunk")
	send := func(fields object) {
		maps.Copy(chunk, fields)
		events.WriteString("data: " + encode(chunk) + "\n\n")
	}
	sendDelta := func(delta object, finishReason any) {
		send(object{"choices": []object{{"index": 0, "delta": delta, "finish_reason": finishReason}}})
	}

	sendDelta(object{"role": "assistant"}, nil)
	for word := range strings.SplitAfterSeq(t.text, " ") {
		sendDelta(object{"content": word}, nil)
	}
	for i, call := range t.toolCalls() {
		call["index"] = i
		sendDelta(object{"tool_calls": []object{call}}, nil)
	}
	sendDelta(object{}, t.finishReason())
	if req.StreamOptions.IncludeUsage {
		send(object{"choices": []object{}, "usage": t.usage()})
	}
	return events.String() + "data: [DONE]\n\n"
}

func envelope(req request, kind string) object {
	return object{"id": "chatcmpl-" + rand.Text(), "object": kind, "created": time.Now().Unix(), "model": req.Model}
}

func (t turn) toolCalls() []object {
	calls := make([]object, len(t.tools))
	for i, tool := range t.tools {
		calls[i] = object{
			"id":       "call_" + rand.Text(),
			"type":     "function",
			"function": object{"name": tool.name, "arguments": encode(object{"order_id": tool.orderID})},
		}
	}
	return calls
}

func (t turn) finishReason() string {
	if len(t.tools) > 0 {
		return "tool_calls"
	}
	return "stop"
}

func (t turn) usage() object {
	return object{
		"prompt_tokens":             t.input,
		"prompt_tokens_details":     object{"cached_tokens": t.cached},
		"completion_tokens":         t.output,
		"completion_tokens_details": object{"reasoning_tokens": t.reasoning},
		"total_tokens":              t.input + t.output,
	}
}
