package price

import "strings"

// providerNames maps what instrumentations, SDKs and gateways call a provider to its id on the list.
var providerNames = func() map[string]string {
	names := map[string]string{}
	for id, aliases := range map[string]string{
		"anthropic":  "",
		"aws":        "amazon amazon-bedrock amazon_bedrock aws_bedrock aws-bedrock bedrock bedrock_converse bedrock-mantle",
		"azure":      "az azure_ai azure_openai azure-openai azureopenai azure_text",
		"cerebras":   "",
		"cohere":     "cohere_chat",
		"deepseek":   "",
		"fireworks":  "fireworks_ai fireworks-ai",
		"google":     "gcp gemini google_genai google_vertexai google-gla google-vertex google_ai_studio vertex vertex_ai vertex_ai_beta vertex-ai vertexai",
		"groq":       "",
		"mistral":    "mistral_ai mistralai",
		"moonshotai": "moonshot moonshot_ai",
		"ollama":     "ollama_chat",
		"openai":     "openai-chat openai-responses text-completion-openai",
		"openrouter": "",
		"perplexity": "",
		"together":   "together_ai together-ai togetherai",
		"voyageai":   "voyage",
		"vllm":       "hosted_vllm",
		"x-ai":       "x_ai xai",
	} {
		for _, name := range append(strings.Fields(aliases), id) {
			names[name] = id
		}
	}
	return names
}()

// CanonicalProvider returns the one name under which a provider is shown: "openai" for "openai.chat",
// "azure" for "azure.ai.openai". An unknown name is returned in lower case.
func CanonicalProvider(name string) string {
	name = fold(name)
	head, _, _ := strings.Cut(name, ".")
	if id, ok := providerNames[head]; ok {
		return id
	}
	return name
}

// runsLocally reports whether the provider is a server for one's own hardware, where no list price applies.
func runsLocally(provider string) bool {
	switch provider {
	case "ollama", "vllm", "lmstudio", "lm_studio", "llama.cpp", "llamacpp", "llamafile", "sglang", "local":
		return true
	}
	return false
}

// namesProtocol reports whether senders give this name to any server that speaks the provider's protocol.
func namesProtocol(provider string) bool { return provider == "openai" || provider == "anthropic" }

// resells reports whether the provider passes other vendors' models on at their prices. Hosts of open
// models set prices of their own.
func resells(provider string) bool {
	switch provider {
	case "aws", "azure", "google", "openrouter", "cloudflare":
		return true
	}
	return false
}

// makerOf covers the families of models that the list's own rules assign to no provider.
func makerOf(model string) string {
	family, _, _ := strings.Cut(model, "-")
	switch family {
	case "text", "ft:gpt", "chatgpt", "codex", "computer":
		return "openai"
	case "embed":
		return "cohere"
	case "sonar":
		return "perplexity"
	}
	return ""
}
