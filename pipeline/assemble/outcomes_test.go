package assemble_test

import "testing"

func TestGuardrails(t *testing.T) {
	const trigger, pass = "guardrail_checks=1 guardrail_triggers=1 error=false", "guardrail_checks=1 guardrail_triggers=0 guardrail_unknown=0"
	const crash = "guardrail_checks=1 guardrail_triggers=0 guardrail_unknown=1 error=true"
	runScenarios(t, []scenario{
		{"security decision", `1<0 0-9 g | g.operation.name=apply_guardrail | g.security.decision.type=modify`, trigger},
		{"verdict with no enforcement", `1<0 0-9 g | g.operation.name=run_guardrail | g.guardrail.verdict.type=deny | g.guardrail.action.type=allow`, trigger},
		{"native result event", `1<0 0-9 g | g.operation.name=apply_guardrail | ^gen_ai.guardrail.result | g.guardrail.result.value=MATCH_FOUND`, trigger},
		{"no match", `1<0 0-9 g | g.operation.name=apply_guardrail | g.guardrail.result.value=NO_MATCH_FOUND`, pass},
		{"Bedrock blocks", `1<0 0-9 bedrock.apply_guardrail | KIND=GUARDRAIL | metadata={"action":"GUARDRAIL_INTERVENED"} | !`, trigger},
		{"Bedrock is down", `1<0 0-9 bedrock.apply_guardrail | KIND=GUARDRAIL | !ThrottlingException`, crash},
		{"OpenLLMetry crash", `1<0 0-9 g | g.operation.name=guard | g.guardrail.status=FAILED | g.guardrail.error.type=Timeout`, crash},
		{"LiteLLM crash", `1<0 0-9 g | guardrail_name=pii | guardrail_status=guardrail_failed_to_respond`, crash},
		{"not run", `1<0 0-9 g | guardrail_name=pii | guardrail_status=not_run`, "guardrail_checks=0"},
		{"no verdict", `1<0 0-9 g | KIND=GUARDRAIL`, "guardrail_checks=1 guardrail_unknown=1 error=false"},
		{"NeMo stops", `1<0 0-9 guardrails.rail | rail.name=jailbreak | rail.stop=true`, trigger},
		{"NeMo lets through", `1<0 0-9 guardrails.rail | rail.name=jailbreak`, pass},
		{"a runner and its guards", `
			1<0 0-9 g | g.operation.name=guardrail.run | g.guardrail.status=FAILED
			2<1 1-3 g | g.operation.name=guard | g.guardrail.status=PASSED
			3<1 4-8 g | g.operation.name=guard | g.guardrail.status=FAILED`, "guardrail_checks=2 guardrail_triggers=1"},
		{"a validator raises", `
			1<0 0-9 guard | validation_passed=false | !Validation failed for field with errors: toxic
			2<1 1-8 toxic.validate | validator.name=toxic | validator.validate.output.outcome=fail`, trigger},
		{"a tripwire on every level", `
			1<0 0-9 POST /chat | ! | ^exception | exception.type=agents.InputGuardrailTripwireTriggered
			2<1 1-8 run | AGENT | !Guardrail tripwire triggered
			3<2 2-7 g | g.operation.name=guardrail_check | g.guardrail.triggered=true`, trigger + " failed=false"},
		{"a tripwire names the check with no verdict", `
			1<0 0-9 run | AGENT | !Guardrail tripwire triggered: {'guardrail': 'pii'}
			2<1 1-3 pii | KIND=GUARDRAIL
			3<1 4-8 tone | KIND=GUARDRAIL`, "guardrail_checks=2 guardrail_triggers=1 guardrail_unknown=1"},
		{"a tripwire names a step with a verdict", `
			1<0 0-9 run | AGENT | !Guardrail tripwire triggered: {'guardrail': 'pii'}
			2<1 1-3 pii | KIND=CHAIN | guardrail.triggered=true`, trigger},
		{"a content filter on twins", `
			1<0 0-9 a | @a | CHAT | USED(9,1) | g.response.finish_reasons=["content_filter"]
			2<0 0-9 b | @b | CHAT | USED(9,1) | g.response.finish_reasons=["SAFETY"]`, trigger},
		{"Bedrock's filter and its finish reason", `
			1<0 0-9 a | CHAT | g.response.finish_reasons=["guardrail_intervened"] | g.bedrock.guardrail.input_filter={"topic":["legal"]}`, trigger},
		{"a content filter refuses the request", `
			1<0 0-9 run | AGENT | !Error code: 400 content_filter
			2<1 1-8 a | CHAT | !Error code: 400 content_filter`, trigger + " llm_errors=1"},
		{"a real failure after a trigger", `
			1<0 0-9 run | AGENT | !database is down
			2<1 1-3 guardrail-check | passed=false`, "guardrail_triggers=1 error=true failed=true"},
	})
}

func TestFailures(t *testing.T) {
	runScenarios(t, []scenario{
		{"approval", `1<0 0-9 t | TOOL=refund | ! | ^exception | exception.type=pydantic_ai.exceptions.ApprovalRequired`, "tool_errors=0 error=false"},
		{"a pause passed on", `
			1<0 0-9 run | AGENT | !
			2<1 1-8 review | KIND=CHAIN | !GraphInterrupt: []`, "error=false failed=false"},
		{"an exception that only mentions a pause", `1<0 0-9 run | AGENT | !no GraphInterrupt | ^exception | exception.type=KeyError`, "failed=true"},
		{"the agent decides, not the root", `
			1<0 0-9 POST /chat
			2<1 1-8 run | AGENT | !boom`, "failed=true"},
		{"a failed tool of a running trace", `2<1 1-8 t | TOOL=find | !boom`, "error=true failed=false"},
		{"error results", `
			1<0 0-1 t | TOOL=a | RESULT={"error":"no such order"}
			2<0 0-1 t | TOOL=b | RESULT="{\"isError\":true,\"content\":[]}"
			3<0 0-1 t | TOOL=c | RESULT={"type":"tool","data":{"status":"error","tool_call_id":"1"}}
			4<0 0-1 t | TOOL=d | tool.success=false`, "tool_errors=4 tool_empty=0"},
		{"results that only mention errors", `
			1<0 0-1 t | TOOL=a | RESULT={"error":null,"rows":[1]}
			2<0 0-1 t | TOOL=b | RESULT={"payment":{"status":"error"}}
			3<0 0-1 t | TOOL=c | RESULT=Error rates are low`, "tool_errors=0"},
		{"empty results", `
			1<0 0-1 t | TOOL=a | RESULT=
			2<0 0-1 t | TOOL=a | RESULT=[]
			3<0 0-1 t | TOOL=a | RESULT={"content":[{"type":"text","text":"[]"}],"isError":false}
			4<0 0-1 t | TOOL=a | RESULT={"results":[],"count":0}`, "tool_empty=4 findings=empty_tool_result"},
		{"results that are not empty, or not recorded", `
			1<0 0-1 t | TOOL=a
			2<0 0-1 t | TOOL=a | RESULT=0
			3<0 0-1 t | TOOL=a | RESULT={"status":"shipped","notes":null}
			4<0 0-1 t | TOOL=a | RESULT={"balance":0,"notes":[]}
			5<0 0-1 t | TOOL=a | RESULT={"id":7,"name":"Ann","orders":[]}`, "tool_empty=0"},
	})
}
