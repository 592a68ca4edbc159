package workload

import (
	"strconv"
	"time"

	"spanledger/schema"
)

const users = 200_000

// model has its list price in billionths of a dollar a token, so that cost is known apart from the product's prices.
type model struct {
	provider, name           string
	input, cacheRead, output int64
}

var (
	models = []model{
		{"openai", "gpt-4o-mini", 150, 75, 600}, {"openai", "gpt-4o", 2500, 1250, 10_000},
		{"openai", "gpt-5-mini", 250, 25, 2000}, {"anthropic", "claude-sonnet-4-5", 3000, 300, 15_000},
	}
	agents = []string{"support", "billing", "triage", "research", "coder", "reviewer", "planner", "sales"}
	tools  = []string{"search_docs", "get_order", "read_file", "run_tests", "query_crm", "send_reply", "edit_file", "get_invoice"}
	plans  = []string{"free", "free", "pro", "team"}
)

// agentRun is a guardrail check, then model calls with a tool call between each two, under one agent span.
type agentRun struct {
	trace
	agent        string
	model        model
	step, steps  int
	prompt, sent int64
	// tool and callID are those that the last model call asked for, until the tool has run.
	tool, callID, arguments string
	history                 []byte
}

func (g *generator) newAgentRun(start int64) run {
	agent := g.random.IntN(len(agents))
	r := &agentRun{
		trace: g.newTrace(g.exporters.agents[agent], start), agent: agents[agent],
		model: models[(agent+g.random.IntN(2))%len(models)], prompt: g.around(900),
		steps: g.MinSteps + g.random.IntN(g.MaxSteps-g.MinSteps+1),
	}
	g.totals.Traces++
	g.totals.Spans += int64(2*r.steps + 1)
	g.totals.AllSpans += int64(2*r.steps + 1)
	if r.hasContent() {
		question := g.prose(g.Question)
		if g.chance(20) {
			question += " Write to " + r.id("") + "@example.com please."
		}
		r.history = []byte(`[` + textMessage("system", g.systemPrompt(r.agent)) + `,` + textMessage("user", question))
	}
	r.guardrail()
	return r
}

func (r *agentRun) hasContent() bool { return r.System > 0 }

func (r *agentRun) advance() bool {
	switch {
	case r.finished():
		return false
	case r.tool != "":
		r.runTool()
	case r.step < r.steps:
		r.chat()
	default:
		r.rootSpan()
	}
	return true
}

func (r *agentRun) guardrail() {
	verdict := "allow"
	if r.totals.GuardrailChecks++; r.chance(40) {
		verdict = "warn"
		r.totals.GuardrailTriggers++
	}
	r.child("apply_guardrail prompt_injection", internal, 40*time.Millisecond)
	r.text("gen_ai.operation.name", "apply_guardrail")
	r.text("gen_ai.guardian.name", "prompt_injection")
	r.text("gen_ai.security.target.type", "llm_input")
	r.text("gen_ai.security.decision.type", verdict)
}

func (r *agentRun) chat() {
	r.step++
	input, cached, output := r.prompt, r.sent, r.around(160)
	r.sent, r.prompt = input, input+output+r.around(250)
	r.totals.LLMCalls++
	r.totals.InputTokens += input
	r.totals.CacheReadTokens += cached
	r.totals.OutputTokens += output
	r.totals.Cost += schema.Money((input-cached)*r.model.input + cached*r.model.cacheRead + output*r.model.output)

	finish := `["stop"]`
	if r.step < r.steps {
		finish, r.tool, r.callID = `["tool_calls"]`, pick(r.generator, tools), r.id("call_")
	}
	r.child("chat "+r.model.name, client, 2*time.Second)
	r.text("gen_ai.operation.name", "chat")
	r.text("gen_ai.provider.name", r.model.provider)
	r.text("gen_ai.request.model", r.model.name)
	r.text("gen_ai.response.id", r.id("resp_"))
	r.next.Attrs = append(r.next.Attrs, schema.Attr{Key: "gen_ai.response.finish_reasons", Value: schema.Value{Type: schema.TypeArray, Text: finish}})
	r.number("gen_ai.usage.input_tokens", input)
	r.number("gen_ai.usage.cache_read.input_tokens", cached)
	r.number("gen_ai.usage.output_tokens", output)
	if r.hasContent() {
		r.text("gen_ai.input.messages", string(r.history)+"]")
		r.text("gen_ai.output.messages", "["+r.reply()+"]")
	}
}

func (r *agentRun) reply() string {
	if r.tool == "" {
		return textMessage("assistant", r.prose(r.Answer))
	}
	r.arguments = `{"query":"` + r.prose(40) + `"}`
	message := `{"role":"assistant","parts":[{"type":"text","content":"` + r.prose(r.Answer/6) + `"},{"type":"tool_call","id":"` +
		r.callID + `","name":"` + r.tool + `","arguments":` + r.arguments + `}]}`
	r.history = append(append(r.history, ','), message...)
	return message
}

func (r *agentRun) runTool() {
	r.child("execute_tool "+r.tool, internal, 300*time.Millisecond)
	r.text("gen_ai.operation.name", "execute_tool")
	r.text("gen_ai.tool.name", r.tool)
	r.text("gen_ai.tool.type", "function")
	r.text("gen_ai.tool.call.id", r.callID)
	if r.totals.ToolCalls++; r.chance(100) {
		r.totals.ToolErrors++
		r.next.Status, r.next.StatusMessage = schema.StatusError, "the tool timed out"
		r.text("error.type", "timeout")
	}
	if r.hasContent() {
		result := `{"content":"` + r.toolOutput() + `"}`
		r.text("gen_ai.tool.call.arguments", r.arguments)
		r.text("gen_ai.tool.call.result", result)
		r.history = append(r.history, `,{"role":"tool","parts":[{"type":"tool_call_response","id":"`+r.callID+`","response":`+result+`}]}`...)
	}
	r.tool = ""
}

func (r *agentRun) rootSpan() {
	user := r.random.IntN(users)
	r.finish("invoke_agent "+r.agent, internal)
	r.text("gen_ai.operation.name", "invoke_agent")
	r.text("gen_ai.agent.name", r.agent)
	r.text("gen_ai.conversation.id", "conv-"+strconv.Itoa(user)+"-"+strconv.FormatInt(r.began/int64(72*time.Hour), 36))
	r.text("user.id", "user-"+strconv.Itoa(user))
	r.text("plan", plans[user%len(plans)])
}

func textMessage(role, text string) string {
	return `{"role":"` + role + `","parts":[{"type":"text","content":"` + text + `"}]}`
}
