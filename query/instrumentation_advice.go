package query

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const (
	usageAdvice = "These calls have no tokens and no cost. Streams carry usage only on request: with OpenAI-compatible APIs," +
		" set stream_options.include_usage. On spans of your own, set gen_ai.usage.input_tokens and gen_ai.usage.output_tokens."
	priceAdvice = "The cost of these calls is missing from every total. /api/v1/unpriced lists their models: add them to the" +
		" file that prices.file names, then run `spanledger reprice`."
	verdictAdvice = "These checks crashed or gave no readable verdict, and are left out of guardrail_trigger_rate." +
		" Set gen_ai.guardrail.triggered to true or false on the check's span."
	sessionAdvice = "Set gen_ai.conversation.id or session.id on the agent's span, or map an attribute of your own in dialects.attributes."
	scoreAdvice   = "To track quality, emit a gen_ai.evaluation.result event, with gen_ai.evaluation.name and" +
		" gen_ai.evaluation.score.value, on the span that was judged."
	rootAdvice = "These runs have no root span yet. If they have ended, shut the tracer provider down before the process exits," +
		" and have the services that call the agent export their spans here too."
	twinAdvice = "More than one span describes each of these calls, and each is counted once, so the totals are right." +
		" To send less, turn off the instrumentation of either the framework or the model client."
	doubleAdvice = "These calls seem to be counted TWICE: %q in %q and %q in %q report equal usage at the same time in different" +
		" traces, such as %s and %s. Pass the trace context (the traceparent header) from one to the other, or turn one of them off."
)

// scopeHint is what to set in the library whose scope has the fragment in its name.
type scopeHint struct {
	fragment, usage, session string
}

func scopeHints() []scopeHint {
	return []scopeHint{
		{fragment: "langchain", usage: "In LangChain, set stream_usage on the model."},
		{fragment: "openai_agents", usage: "In the OpenAI Agents SDK, set include_usage in ModelSettings."},
		{fragment: "openinference", session: "With OpenInference, run the agent within using_session (Python) or setSession (JavaScript)."},
		{fragment: "traceloop", session: "With OpenLLMetry, set the association property session_id."},
		{fragment: "langfuse", session: "With Langfuse, set the trace's session id."},
	}
}

// withHints adds what to set in each library that the service uses.
func (f *serviceFacts) withHints(advice string, hintFor func(Instrumentation, scopeHint) string) string {
	for _, hint := range scopeHints() {
		i := slices.IndexFunc(f.scopes, func(scope Instrumentation) bool {
			return strings.Contains(scope.Name, hint.fragment) && hintFor(scope, hint) != ""
		})
		if i >= 0 {
			advice += " " + hintFor(f.scopes[i], hint)
		}
	}
	return advice
}

func (f *serviceFacts) checks() []InstrumentationCheck {
	var sum Instrumentation
	for _, scope := range f.scopes {
		sum.ModelCalls += scope.ModelCalls
		sum.CallsWithoutUsage += scope.CallsWithoutUsage
		sum.UnpricedCalls += scope.UnpricedCalls
		sum.ToolCalls += scope.ToolCalls
		sum.GuardrailChecks += scope.GuardrailChecks
		sum.GuardrailUnknown += scope.GuardrailUnknown
		sum.TwinnedCalls += scope.TwinnedCalls
	}
	usage := f.withHints(usageAdvice, func(scope Instrumentation, hint scopeHint) string {
		if scope.CallsWithoutUsage == 0 {
			return ""
		}
		return hint.usage
	})
	session := f.withHints(sessionAdvice, func(_ Instrumentation, hint scopeHint) string { return hint.session })
	return []InstrumentationCheck{
		newCheck("missing_usage", sum.CallsWithoutUsage, sum.ModelCalls, usage),
		newCheck("missing_price", sum.UnpricedCalls, sum.ModelCalls, priceAdvice),
		newCheck("missing_guardrail_verdict", sum.GuardrailUnknown, sum.GuardrailChecks, verdictAdvice),
		newCheck("missing_session", f.traces.withoutSession, f.traces.count, session),
		newCheck("missing_score", f.traces.withoutScore, f.traces.count, scoreAdvice),
		newCheck("missing_root", f.traces.running, f.traces.count, rootAdvice),
		newCheck("doubled_in_trace", sum.TwinnedCalls, sum.ModelCalls+sum.ToolCalls, twinAdvice),
		f.checkDoubles(sum.ModelCalls),
	}
}

func (f *serviceFacts) checkDoubles(modelCalls int64) InstrumentationCheck {
	var count int64
	var worst crossTraceDouble
	for _, d := range f.doubles {
		count += d.count
		worst = slices.MaxFunc([]crossTraceDouble{worst, d}, func(a, b crossTraceDouble) int { return cmp.Compare(a.count, b.count) })
	}
	advice := fmt.Sprintf(doubleAdvice, worst.scope, worst.service, worst.otherScope, worst.otherService, worst.traceID, worst.otherTraceID)
	// A call between two look-alikes is in two pairs.
	check := newCheck("doubled_across_traces", min(count, modelCalls), modelCalls, advice)
	check.ExampleTraceID = OptionalText(worst.traceID)
	return check
}

func newCheck(name string, affected, of int64, advice string) InstrumentationCheck {
	check := InstrumentationCheck{Check: name, Affected: affected, Of: of}
	if of > 0 {
		check.Share = new(float64(affected) / float64(of))
	}
	if affected > 0 {
		check.Advice = OptionalText(advice)
	}
	return check
}
