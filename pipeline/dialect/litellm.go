package dialect

import (
	"strings"

	"github.com/tidwall/gjson"

	"spanledger/pipeline/facts"
	"spanledger/schema"
)

const (
	liteLLMRequest    = "litellm_request"
	liteLLMRawRequest = "raw_gen_ai_request"
)

// liteLLM is LiteLLM's OpenTelemetry callback, in the library and in the proxy.
func liteLLM() dialect {
	return dialect{
		keys: map[field]string{
			callID:        "litellm.call_id",
			providerUsage: "metadata.usage_object llm.*.usage llm.*.usageMetadata",
			looseModel:    "llm.*.model llm.*.modelVersion",
			responseID:    "llm.*.id",
			finishReason:  "llm.*.stop_reason llm.*.stopReason",
			cost:          "gen_ai.cost.total_cost litellm.cost.total",
			userID:        "llm.user metadata.user_api_key_end_user_id llm.*.user metadata.user_api_key_user_id",
			output:        "llm.*.choices",
			response:      "llm.*.data",
			marker:        "llm.*.encoding_format masked_entity_count litellm.guardrail.masked_entity_count",
			content:       "llm.*.system llm.*.candidates guardrail_response",
			hiddenParams:  "hidden_params",

			guardName:    "litellm.guardrail.name guardrail_name",
			guardPhase:   "litellm.guardrail.mode guardrail_mode",
			guardVerdict: "litellm.guardrail.status guardrail_status",
			guardAction:  "litellm.guardrail.action guardrail_action",
		},
		kinds: map[schema.Kind]string{
			schema.KindLLM: "acompletion atext_completion anthropic_messages responses aresponses agenerate_content " +
				"generate_content_stream agenerate_content_stream",
			schema.KindEmbedding: "aembedding",
			schema.KindRetrieval: "arerank",
			schema.KindTool:      "call_mcp_tool",
		},
		names:      map[schema.Kind]string{schema.KindLLM: liteLLMRequest + " " + liteLLMRawRequest},
		namespaces: "litellm. metadata. guardrail_ masked_entity_count",
		scopes:     "litellm",
		marks:      "metadata.usage_object hidden_params guardrail_status litellm.guardrail.status",
		refine:     refineLiteLLM,
	}
}

func refineLiteLLM(r *reading) {
	switch {
	case r.kind == schema.KindGuardrail:
		// Each logging hook writes the check again, and one that masks reports success.
		r.timesIdentify = strings.HasPrefix(r.scope, "litellm")
		gjson.Parse(r.raw(marker)).ForEach(func(_, masked gjson.Result) bool {
			if masked.Int() > 0 {
				r.replace(guardAction, "mask")
			}
			return true
		})
	case r.name == liteLLMRawRequest:
		if r.has(marker) || strings.Contains(head(r.raw(response), maxWordBytes), "'embedding'") {
			r.kind = schema.KindEmbedding
		}
		_, reason, _ := strings.Cut(r.raw(output), "'finish_reason': '")
		reason, _, _ = strings.Cut(reason, "'")
		r.offer(finishReason, reason)
	case r.name != liteLLMRequest && r.isRequestKind() && !strings.HasPrefix(r.scope, "litellm"):
		// By default each request writes its attributes on the application's own span.
		r.flags |= facts.Request | facts.Overwritten
		if kind, ok := r.vocabulary.kindOf(r.text(spanKind)); ok {
			r.kind = kind
		} else if kind, ok := r.vocabulary.kindOfName(r.name); ok {
			r.kind = kind
		}
	}
}
