package dialect

// openLIT follows the GenAI conventions, but passes on the provider's counts. Its guards are span events.
func openLIT() dialect {
	return dialect{
		keys: map[field]string{
			totalTokens: "gen_ai.client.token.usage",
			environment: "gen_ai.environment",
			input:       "gen_ai.tool.args",
			guardName:   "guard.name",
			guardPhase:  "guard.phase",
			guardAction: "guard.action",
		},
		namespaces: "openlit. guard.",
		scopes:     "@openlit/ openlit",
		refine:     func(r *reading) { r.providerCounts = wrapsProviderClient(r.scope) },
	}
}
