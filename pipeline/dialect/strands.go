package dialect

import (
	"strings"

	"spanledger/schema"
)

// strands is Strands Agents. Its messages are span events.
func strands() dialect {
	return dialect{
		kinds:      map[schema.Kind]string{schema.KindWorkflow: "execute_event_loop_cycle invoke_graph invoke_swarm"},
		keys:       map[field]string{content: "system_prompt gen_ai.agent.tools"},
		namespaces: "event_loop. agent_loop.",
		scopes:     "strands",
		marks:      "gen_ai.event.start_time",
		refine: func(r *reading) {
			// Its provider is the name of the framework or the service. A model named provider/model is
			// reached through LiteLLM, whose input includes the cache.
			r.replace(provider, "")
			r.providerCounts = !strings.Contains(r.text(requestModel), "/")
			r.dropAttrs("name")
		},
	}
}
