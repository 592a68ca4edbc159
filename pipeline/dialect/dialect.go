package dialect

import "spanledger/schema"

// dialect is what one instrumentation calls things. Lists are separated by spaces.
type dialect struct {
	// keys lists each field's attributes, the most trusted first. In a key, # stands for an index and * for
	// a provider's name.
	keys map[field]string
	// kinds lists the values of an operation or kind attribute, and names the span names, that give a kind.
	kinds, names map[schema.Kind]string
	// namespaces lists the prefixes of the dialect's attributes, which are no business attributes.
	namespaces string
	// carriers lists the prefixes under which the dialect passes on the application's own attributes.
	carriers string

	// A span is the dialect's own if its scope's name starts with one of scopes, or it has one of the keys
	// in marks.
	scopes, marks string
	// refine corrects the reading of the dialect's own spans where tables cannot.
	refine func(*reading)
}

// dialects lists the dialects. Where a span has one field under two names, the earlier dialect's wins.
func dialects() []dialect {
	return []dialect{
		genAI(), openInference(), vercel(), langfuse(), openLLMetry(), openLIT(), liteLLM(), mlflow(), pydanticAI(),
		strands(), googleADK(), mastra(), openAIAgents(), stepTypes(), guardrails(), openTelemetry(), handWritten(),
	}
}
