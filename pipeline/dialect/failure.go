package dialect

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"

	"spanledger/pipeline/facts"
	"spanledger/schema"
)

const (
	// errorTextBytes is how much of an error's text is searched.
	errorTextBytes = 2048
	otherErrorType = "error"
)

// fault is the signs of an error on a span.
type fault struct {
	kind, message string
}

// readFailure decides whether an error on the span is a failure, control flow, or a guardrail at work.
func (in *Interpreter) readFailure(r *reading, out *facts.Details) {
	f, found := in.findFault(r)
	if found {
		in.judgeFault(r, f, out)
		r.flags &^= facts.Empty
	}
	if r.tripwire != "" {
		in.addTripwire(r)
	}
}

func (in *Interpreter) findFault(r *reading) (f fault, found bool) {
	s, isAI := r.span, r.kind != schema.KindOther
	f = fault{kind: r.text(errorType, guardError), message: cmp.Or(s.StatusMessage, r.raw(errorMessage))}
	found = s.Status == schema.StatusError || f.kind != "" || strings.EqualFold(r.text(level), "error")
	switch r.kind {
	case schema.KindGuardrail:
		found = found || guardCrashed(r)
	case schema.KindTool, schema.KindAgent, schema.KindLLM:
		found = found || statesFailure(r)
	}
	if r.flags.Has(facts.Request) && !r.hasUsage() {
		code, _ := r.number(httpStatus)
		found = found || code >= http.StatusBadRequest
	}
	for i := len(s.Events) - 1; i >= 0; i-- {
		if s.Events[i].Name != exceptionEvent {
			continue
		}
		in.side.reset()
		in.side.read(s.Events[i].Attrs)
		if thrown := in.side.text(errorType); isGenericError(f.kind) && thrown != "" {
			f.kind = thrown
		}
		f.message = cmp.Or(f.message, in.side.raw(errorMessage))
		// Elsewhere an exception on a span that went on to succeed was handled.
		answered := r.flags.Has(facts.Request) && r.hasUsage()
		found = found || r.kind == schema.KindTool || isAI && s.Status != schema.StatusOK && !answered
		break
	}
	f.message = head(f.message, errorTextBytes)
	return f, found
}

// statesFailure reads the attributes in which applications record an outcome.
func statesFailure(r *reading) bool {
	if ok, known := r.truth(succeeded); known && !ok {
		return true
	}
	// An error attribute is a boolean, or else the error's text.
	if failed, known := r.truth(errored); failed || !known && r.text(errored) != "" {
		return true
	}
	switch string(new(folded).of(r.text(status))) {
	case "error", "errored", "failed", "failure", "fail", "timeout", "timedout", "exception":
		return true
	default:
		return false
	}
}

func isGenericError(kind string) bool {
	return kind == "" || kind == "Error" || kind == "Exception" || kind == "unknown" || kind == "_OTHER"
}

func (in *Interpreter) judgeFault(r *reading, f fault, out *facts.Details) {
	text := strings.ToLower(f.kind + " " + f.message)
	switch {
	case r.flags.Has(facts.Paused) || f.isControlFlow():
		r.flags |= facts.Paused
		return
	case r.kind == schema.KindGuardrail && !guardCrashed(r) &&
		(in.checks[0].Verdict == facts.Triggered || namesBlock(text) && !containsAny(f.kind, "Connect", "Timeout")):
		in.checks[0].Verdict = facts.Triggered
	case r.kind == schema.KindGuardrail:
		in.checks[0].Verdict = facts.Unknown
		r.flags |= facts.Failed
	case r.tripwire != "" || strings.Contains(text, "tripwire"):
		r.tripwire = cmp.Or(r.tripwire, trippedGuard(f.message), unnamedTripwire)
	default:
		r.flags |= facts.Failed
		if r.flags.Has(facts.Request) && namesContentFilter(text) {
			out.FinishReason = facts.FinishContentFilter
		}
		if f == (fault{}) || namesBlock(text) || containsAny(text, "guardrail", "by policy") || isRefusal(r, f) {
			r.flags |= facts.Vague
		}
	}
	out.ErrorType = in.labels.Get(f.name())
}

// isControlFlow knows the exceptions with which frameworks pause, hand over or stop a stream.
func (f fault) isControlFlow() bool {
	text := f.kind
	if isGenericError(f.kind) {
		text = f.message
	}
	return containsAny(text, "GraphInterrupt", "NodeInterrupt", "GraphBubbleUp", "ParentCommand", "CallDeferred",
		"ApprovalRequired", "InterruptException", "GeneratorExit", "StopIteration", "StopAsyncIteration",
		"NEXT_REDIRECT") || strings.HasPrefix(text, "(Interrupt(") || strings.HasPrefix(text, "Interrupt(")
}

func namesContentFilter(text string) bool {
	return containsAny(text, "content_filter", "contentfilter", "content management policy", "content_policy_violation",
		"contentpolicyviolation", "responsibleaipolicyviolation")
}

func namesBlock(text string) bool {
	return containsAny(text, "blocked", "tripwire", "intervened", "violated", "violation", "guarddenied", "guardvalidation",
		"validation failed for field") || namesContentFilter(text)
}

// isRefusal reports whether the error is only the HTTP status with which a gateway turns a request down.
func isRefusal(r *reading, f fault) bool {
	code := r.text(httpStatus)
	if _, err := strconv.Atoi(f.kind); err == nil {
		code = f.kind
	}
	return code == "400" || code == "403" || code == "422" || strings.HasSuffix(f.kind, "HTTPException")
}

// name is the error's type. Python's statuses start with it; the rest of a message is content.
func (f fault) name() string {
	if f.kind != "" {
		return f.kind
	}
	word, _, _ := strings.Cut(firstWord(f.message), "(")
	if len(word) <= maxWordBytes && (strings.HasSuffix(word, "Error") || strings.HasSuffix(word, "Exception")) {
		return word
	}
	return otherErrorType
}

// trippedGuard finds the name in "Guardrail tripwire triggered: {'guardrail': 'pii_check'}".
func trippedGuard(message string) string {
	for _, key := range []string{`'guardrail':`, `"guardrail":`} {
		if _, rest, ok := strings.Cut(message, key); ok {
			name := strings.TrimLeft(rest, ` '"`)
			return name[:max(0, strings.IndexAny(name, `'"`))]
		}
	}
	return ""
}

func (in *Interpreter) addTripwire(r *reading) {
	for i := range in.checks {
		if in.checks[i].Verdict == facts.Triggered {
			return
		}
	}
	if r.kind != schema.KindOther {
		in.checks = append(in.checks, facts.Check{Name: in.labels.Get(r.tripwire), Verdict: facts.Tripwire})
	} else {
		// An ordinary span only passes the exception on.
		r.flags |= facts.Failed | facts.Vague
	}
}
