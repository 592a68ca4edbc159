package dialect

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"spanledger/pipeline/facts"
	"spanledger/schema"
)

func mastra() dialect {
	return dialect{
		keys: map[field]string{
			spanKind: "mastra.span.type",
			output:   "mastra.agent_run.output",
			content:  "mastra.metadata.headers mastra.metadata.body",
		},
		kinds: map[schema.Kind]string{
			schema.KindAgent:    "agent_run",
			schema.KindWorkflow: "workflow_run workflow_step model_generation model_step processor_run",
			schema.KindTool:     "mcp_tool_call",
			schema.KindOther:    "generic model_chunk",
		},
		namespaces: "mastra.",
		carriers:   "mastra.metadata.",
		marks:      "mastra.span.type",
		refine:     refineMastra,
	}
}

func refineMastra(r *reading) {
	r.dropAttrs("runId", "toolCallId", "toolName")
	switch r.text(spanKind) {
	case "model_generation":
		r.mayRequest = true
	case "processor_run":
		r.flags |= facts.MayGuard
	case "agent_run":
		if result := r.raw(output); strings.Contains(result, `"tripwire"`) {
			if tripwire := gjson.Get(result, "tripwire"); tripwire.IsObject() || tripwire.Type == gjson.True {
				r.tripwire = cmp.Or(tripwire.Get("processorId").Str, unnamedTripwire)
			}
		}
	}
}
