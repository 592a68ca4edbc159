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
		{"two instrumentations of one check", `
			1<0 0-900 run | AGENT
			2<1 100-200 pii | @a | KIND=GUARDRAIL | !Stopped
			3<1 115-215 g | @b | g.operation.name=guardrail_check | g.guardrail.name=pii | g.guardrail.triggered=true`,
			trigger + " guardrail_unknown=0"},
		{"parallel checks, each described twice", `
			1<0 100-200 pii | @a | KIND=GUARDRAIL | passed=true
			2<0 100-200 pii | @a | KIND=GUARDRAIL | passed=false
			3<0 101-199 pii | @b | KIND=GUARDRAIL | passed=false
			4<0 101-199 pii | @b | KIND=GUARDRAIL | passed=true`, "guardrail_checks=2 guardrail_triggers=1"},
		{"checks that differ in name, time or phase", `
			1<0 100-200 pii | @a | KIND=GUARDRAIL | guardrail.phase=input
			2<0 100-200 tone | @b | KIND=GUARDRAIL
			3<0 300-400 pii | @b | KIND=GUARDRAIL
			4<0 100-200 pii | @c | KIND=GUARDRAIL | guardrail.phase=output`, "guardrail_checks=4"},
		{"a tripwire in one tree and its check in another", `
			1<0 0-900 run | @a | AGENT | !Guardrail tripwire triggered: {'guardrail': 'pii'}
			2<0 700-800 pii | @b | KIND=GUARDRAIL | passed=false`, trigger},
		{"LiteLLM logs a check twice", `
			1<0 10-20 guardrail | @litellm | guardrail_name=pii | guardrail_status=success
			2<0 10-20 guardrail | @litellm | guardrail_name=pii | guardrail_status=success
			3<0 21-30 guardrail | @litellm | guardrail_name=pii | guardrail_status=success`, "guardrail_checks=2"},
		{"LiteLLM masks", `1<0 0-9 g | guardrail_name=pii | guardrail_status=success | masked_entity_count={"EMAIL": 2}`, trigger},
		{"LiteLLM masks nothing", `1<0 0-9 g | guardrail_name=pii | guardrail_status=success | masked_entity_count={}`, pass},
		{"flagged for audit", `1<0 0-9 g | g.operation.name=apply_guardrail | g.security.decision.type=audit`, trigger},
		{"allowed in audit mode", `1<0 0-9 g | g.operation.name=run_guardrail | g.guardrail.verdict.type=allow | g.guardrail.action.type=audit`, pass},
		{"a moderation answer", `1<0 0-9 g | KIND=GUARDRAIL | output.value={"results":[{"flagged":false},{"flagged":true}]}`, trigger},
		{"a runner raises its guard's verdict", `
			1<0 0-9 run | AGENT | !stop | ^exception | exception.type=Halt
			2<1 1-8 g | g.operation.name=guardrail.run | g.guardrail.status=FAILED | !stop | ^exception | exception.type=Halt
			3<2 2-7 g | g.operation.name=guard | g.guardrail.status=FAILED`, trigger},
		{"a guardrail's connection is blocked", `1<0 0-9 g | KIND=GUARDRAIL | !blocked by proxy | ^exception | exception.type=ConnectionError`, crash},
		{"an unsafe text", `1<0 0-9 guardrail-check | is_safe=false`, trigger},
		{"a filter on a later choice", `1<0 0-9 a | CHAT | USED(9,1) | g.response.finish_reasons=["stop","content_filter"]`, trigger},
		{"a real failure after a trigger", `
			1<0 0-9 run | AGENT | !database is down
			2<1 1-3 guardrail-check | passed=false`, "guardrail_triggers=1 error=true failed=true"},
	})
}

func TestFailures(t *testing.T) {
	runScenarios(t, []scenario{
		{"approval", `1<0 0-9 t | TOOL=refund | ! | ^exception | exception.type=pydantic_ai.exceptions.ApprovalRequired`, "tool_errors=0 error=false"},
		{"only an HTTP status", `1<0 0-9 c | CHAT | http.response.status_code=429`, "llm_errors=1 steps=0"},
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
			4<0 0-1 t | TOOL=d | tool.success=false
			5<0 0-1 t | TOOL=e | RESULT={"ok":false}
			6<0 0-1 t | TOOL=f | RESULT={"jsonrpc":"2.0","result":{"isError":true}}`, "tool_errors=6 tool_empty=0"},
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
