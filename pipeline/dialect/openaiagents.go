package dialect

import (
	"strings"

	"spanledger/schema"
)

// openAIAgents is the OpenAI Agents SDK, as OpenInference, OpenTelemetry and OpenLLMetry trace it.
func openAIAgents() dialect {
	return dialect{
		keys: map[field]string{entityName: "graph.node.id"},
		kinds: map[schema.Kind]string{
			schema.KindWorkflow: "handoff agent_handoff",
		},
		scopes: "openinference.instrumentation.openai_agents @arizeai/openinference-instrumentation-openai-agents " +
			"opentelemetry.instrumentation.openai_agents",
		refine: func(r *reading) {
			// The span of the whole run is of kind AGENT too, and stays OK when its agent fails.
			isRun := r.name == "Agent workflow" || r.name == "Agent Workflow" ||
				strings.Contains(r.scope, "openinference") && !r.has(entityName) && !r.has(agentName) && !r.has(provider)
			if r.kind == schema.KindAgent && isRun {
				r.kind = schema.KindWorkflow
			}
		},
	}
}
