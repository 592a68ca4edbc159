package dialect

import (
	"cmp"
	"math"
	"strings"

	"github.com/tidwall/gjson"

	"spanledger/pipeline/facts"
	"spanledger/pipeline/price"
	"spanledger/schema"
)

// readUsage reads the model, and its tokens and cost.
func (in *Interpreter) readUsage(r *reading, from *origin, out *facts.Details) {
	var c counts
	if r.hasUsage() {
		c = r.counts()
		c.complete(in.readCounts(r.raw(usageDocument)))
		c.confirm(in.readCounts(r.raw(providerUsage)))
	}
	if amount, ok := reportedCost(r, &c); ok {
		out.Cost, out.Flags = amount, out.Flags|facts.HasCost
	}
	if !r.hasUsage() && !r.flags.Has(facts.Request) && !out.Flags.Has(facts.HasCost) {
		return
	}
	out.Provider = in.providers.Get(r.text(provider))
	asked := in.label(r, requestModel, looseModel)
	if out.Model = cmp.Or(in.label(r, responseModel), asked); asked != out.Model {
		out.RequestModel = asked
	}

	separateCache := countsCacheApart(out.Provider, out.Model)
	var assumed bool
	out.Usage, assumed = c.settle(arithmetic{
		cacheOutside: from.cacheOutsideInput || r.providerCounts && separateCache,
		buckets:      r.bucketCounts && c.hasBucketInput,
		gapIsInput:   separateCache && c.Output > 0 || r.kind == schema.KindEmbedding,
	})
	if assumed {
		out.Flags |= facts.CacheAssumed
	}
	if c.hasCacheRead {
		out.Flags |= facts.CacheReported
	} else if r.cacheUnreported {
		out.Flags |= facts.CacheUnreported
	}
}

// countsCacheApart reports whether the provider's own input count leaves out the cache, as in Anthropic's and
// Bedrock's APIs. Claude behind an OpenAI-style API is counted OpenAI's way.
func countsCacheApart(provider, model string) bool {
	switch provider {
	case "anthropic", "aws":
		return true
	case "", "google":
		return containsAny(model, "claude", "amazon.nova")
	default:
		return false
	}
}

// wrapsProviderClient reports whether a scope's counts come straight from a provider, and not from a framework
// that has added the cache to the input already.
func wrapsProviderClient(scope string) bool {
	return !containsAny(scope, "langchain", "langgraph", "litellm", "pydantic", "openai_agents", "openai-agents")
}

// complete fills in the counts that are missing.
func (c *counts) complete(from counts) {
	theirs := [...]int64{
		from.Input, from.Output, from.total, from.CacheRead, from.CacheWrite, from.CacheWrite1h, from.Reasoning,
		from.InputAudio, from.OutputAudio, from.otherInput, from.otherOutput,
	}
	for i, count := range [...]*int64{
		&c.Input, &c.Output, &c.total, &c.CacheRead, &c.CacheWrite, &c.CacheWrite1h, &c.Reasoning,
		&c.InputAudio, &c.OutputAudio, &c.otherInput, &c.otherOutput,
	} {
		*count = cmp.Or(*count, theirs[i])
	}
	c.hasBucketInput = c.hasBucketInput || from.hasBucketInput && c.Input == from.Input
	c.hasCacheRead = c.hasCacheRead || from.hasCacheRead
	if from.hasDollars {
		c.dollars, c.hasDollars = from.dollars, true
	}
}

// confirm adds what the provider's own usage object says, whose form shows what its input includes.
func (c *counts) confirm(raw counts) {
	// A total that adds up comes from a gateway that has kept Anthropic's names and changed their meaning.
	if raw.anthropicInput && raw.anthropicCache && raw.total != raw.Input+raw.Output && !c.hasUncached {
		c.uncached, c.hasUncached = raw.Input, true
	}
	c.complete(raw)
}

// arithmetic is what is known about a sender's counts before looking at them.
type arithmetic struct {
	// cacheOutside says that input leaves out the cache, and buckets that no token is in two counts.
	cacheOutside, buckets bool
	// gapIsInput says that tokens found only in the total are input rather than reasoning.
	gapIsInput bool
}

// settle returns usage whose input includes the cache and whose output includes reasoning. A stated uncached
// count decides first, then the total, then what is impossible, and last what is known of the sender.
// It reports whether the cache was added on that last ground alone.
func (c counts) settle(known arithmetic) (_ schema.Usage, assumed bool) {
	cache := c.CacheRead + c.CacheWrite
	settled := false
	switch inBuckets := cache + c.InputAudio + c.Reasoning + c.OutputAudio; {
	case known.buckets && (c.total == 0 || c.total >= c.Input+c.Output+inBuckets):
		c.Input, c.Output, settled = c.Input+cache+c.InputAudio, c.Output+c.Reasoning+c.OutputAudio, true
		if c.total == 0 || c.total >= c.Input+c.Output+c.otherInput+c.otherOutput {
			c.Input, c.Output = c.Input+c.otherInput, c.Output+c.otherOutput
		}
	case c.hasUncached && (c.Input == 0 || c.Input >= c.uncached):
		c.Input, settled = max(c.Input, c.uncached+cache), true
	}
	if c.total > 0 {
		settled = c.explainTotal(known, settled) || settled
	}
	assumed = known.cacheOutside && !settled && cache > 0 && cache <= c.Input
	if cache > c.Input || assumed {
		c.Input += cache
	}
	if c.Reasoning > c.Output {
		c.Output += c.Reasoning
	}
	c.CacheWrite1h = min(c.CacheWrite1h, c.CacheWrite)
	c.InputAudio, c.OutputAudio = min(c.InputAudio, c.Input), min(c.OutputAudio, c.Output)
	return c.Usage, assumed
}

// explainTotal accounts for a total that is not input plus output, and reports whether that showed the input to
// include the cache now. A total that adds up shows nothing, since many senders compute it themselves.
func (c *counts) explainTotal(known arithmetic, cacheIncluded bool) bool {
	gap, missing := c.total-c.Input-c.Output, c.CacheRead+c.CacheWrite
	if cacheIncluded {
		missing = 0
	}
	switch {
	case gap == 0:
	case gap == -c.Reasoning && c.Output >= 2*c.Reasoning:
		c.Output -= c.Reasoning
	case gap == -missing && c.Input >= 2*missing && !known.gapIsInput:
		c.Input -= missing
		return true
	case gap < 0:
		return gap == -missing
	case gap == missing, missing > 0 && (gap == c.CacheRead || gap == c.CacheWrite), c.Input == 0:
		c.Input += gap
		return true
	case gap == c.Reasoning:
		c.Output += gap
	case gap == missing+c.Reasoning:
		c.Input, c.Output = c.Input+missing, c.Output+c.Reasoning
		return true
	case known.gapIsInput, c.Reasoning > 0 && c.Output > 0:
		// Cache counts that were not passed on, or the prompts of a provider's own tools.
		if c.Reasoning > c.Output && gap > c.Reasoning {
			c.Output, gap = c.Output+c.Reasoning, gap-c.Reasoning
		}
		c.Input += gap
		return gap >= missing
	case c.Output > 0:
		c.Output, c.Reasoning = c.Output+gap, gap
	default:
		c.Output += gap
	}
	return false
}

func reportedCost(r *reading, c *counts) (schema.Money, bool) {
	dollars, ok := r.number(cost)
	if !ok && r.has(costDocument) {
		dollars, ok = sumCosts(r.raw(costDocument))
	}
	if !ok {
		prompt, hasPrompt := r.number(inputCost)
		completion, hasCompletion := r.number(outputCost)
		dollars, ok = prompt+completion, hasPrompt && (hasCompletion || c.Output == 0)
	}
	if !ok {
		dollars, ok = c.dollars, c.hasDollars
	}
	if !ok && r.has(hiddenParams) {
		// A zero here is only LiteLLM's default, from before a stream ended or for a model that it does not know.
		dollars = gjson.Get(r.raw(hiddenParams), "response_cost").Num
		ok = dollars > 0
	}
	if !ok || !(dollars >= 0 && dollars <= maxDollars) {
		return 0, false
	}
	return schema.Money(math.Round(dollars * float64(schema.Dollar))), true
}

// sumCosts returns a JSON object's total, or else the sum of its numbers.
func sumCosts(document string) (sum float64, ok bool) {
	gjson.Parse(document).ForEach(func(key, amount gjson.Result) bool {
		if amount.Type != gjson.Number {
			return true
		}
		isTotal := strings.HasPrefix(key.Str, "total")
		if isTotal {
			sum = 0
		}
		sum, ok = sum+amount.Num, true
		return !isTotal
	})
	return sum, ok
}

// providerName is empty where a framework has put its own name in the provider's place.
func providerName(name string) string {
	switch name = clean(name); fold(name) {
	case "gcpvertexagent", "langchain", "langgraph", "strandsagents", "crewai", "llamaindex", "mastra", "unknown":
		return ""
	default:
		return clean(price.CanonicalProvider(name))
	}
}
