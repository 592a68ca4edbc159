package dialect

import (
	"strings"

	"github.com/tidwall/gjson"

	"spanledger/schema"
)

// guardrails is the drafts of a GenAI convention for guardrails, and the vocabularies of guardrail libraries.
func guardrails() dialect {
	return dialect{
		keys: map[field]string{
			guardName: "gen_ai.guardrail.name gen_ai.guardrail.component.name gen_ai.guardian.name " +
				"gen_ai.security.guardrail.name guardrail.name rail.name validator.name",
			guardPhase: "gen_ai.guardrail.target.type gen_ai.security.target.type gen_ai.security.guardrail.target.type " +
				"guardrail.phase guardrail.stage rail.type",
			guardVerdict: "gen_ai.guardrail.verdict.type gen_ai.security.decision.type gen_ai.security.verdict.type " +
				"gen_ai.security.verdict.value gen_ai.guardrail.status gen_ai.guardrail.result.value " +
				"gen_ai.guardrail.result.type validator.validate.output.outcome guardrail.verdict guardrail.decision " +
				"guardrail.outcome guardrail.result guardrail.status",
			guardAction: "gen_ai.guardrail.action.type gen_ai.security.action.type guardrail.action",
			guardPassed: "validation_passed guardrail.passed guardrail.allowed gen_ai.guardrail.passed",
			guardTriggered: "gen_ai.guardrail.triggered guardrail.triggered guardrail.blocked guardrail.flagged rail.stop " +
				"guardrail.tripwire_triggered",
			guardError: "gen_ai.guardrail.error.type",
			guardFilter: "gen_ai.bedrock.guardrail.input_filter gen_ai.bedrock.guardrail.output_filter " +
				"gen_ai.prompt.prompt_filter_results gen_ai.completion.#.content_filter_results " +
				"gen_ai.completion.content_filter_results",
			marker: "rail.decisions",
		},
		kinds: map[schema.Kind]string{
			schema.KindGuardrail: "guardrail guard apply_guardrail run_guardrail guardrail_check guardrail.run",
		},
		names: map[schema.Kind]string{
			schema.KindGuardrail: "apply_guardrail run_guardrail bedrock.apply_guardrail guardrails.rail",
		},
		namespaces: "guardrail. guardrails. rail. validator.",
		marks:      "rail.name rail.type",
		refine:     refineRail,
	}
}

// refineRail reads NeMo Guardrails, which marks a rail that stopped the run and is silent about one that did not.
func refineRail(r *reading) {
	stopped := false
	for _, decision := range gjson.Parse(r.raw(marker)).Array() {
		stopped = stopped || decision.Str == "stop" || strings.HasPrefix(decision.Str, "refuse")
	}
	if stopped {
		r.offer(guardVerdict, "block")
	} else if r.span.Status != schema.StatusError {
		r.offer(guardVerdict, "allow")
	}
}
