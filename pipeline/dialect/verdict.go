package dialect

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"spanledger/pipeline/facts"
	"spanledger/schema"
)

const (
	unnamedTripwire = "tripwire"
	maxChecks       = 256
	maxVerdictBytes = 64 << 10
)

func (r *reading) hasVerdict() bool {
	return r.has(guardVerdict) || r.has(guardAction) || r.has(guardPassed) || r.has(guardTriggered)
}

// readVerdicts reads the checks and scores of a span: its own first, then those in its events.
func (in *Interpreter) readVerdicts(r *reading, out *facts.Details) {
	isGuard := r.kind == schema.KindGuardrail
	switch {
	case isGuard && isSkipped(r):
		r.kind, isGuard = schema.KindWorkflow, false
	case isGuard:
		r.offer(guardName, cmp.Or(r.subject(), r.name))
		in.addCheck(r, max(statedVerdict(r), looseVerdictOf(r)))
		if r.timesIdentify {
			in.buffer = strconv.AppendInt(in.buffer[:0], r.span.Start, 10)
			out.CallID = facts.HashID(stringOf(in.buffer))
		}
	case r.hasVerdict():
		in.addCheck(r, statedVerdict(r))
	}
	if r.has(guardFilter) && filterMatched(r.raw(guardFilter)) {
		in.checks = append(in.checks, facts.Check{Name: facts.FinishContentFilter, Verdict: facts.Triggered})
	}
	for i := range r.span.Events {
		event := &r.span.Events[i]
		if event.Name != evaluationEvent && !isGuardEvent(event.Name) {
			continue
		}
		in.side.reset()
		in.side.read(event.Attrs)
		switch {
		case event.Name == evaluationEvent:
			out.Scores = in.appendScore(out.Scores, &in.side, r.span.SpanID, event.Time)
		case isGuard && event.Name == findingEvent:
			in.checks[0].Verdict = cmp.Or(in.checks[0].Verdict, facts.Triggered)
		case isGuard && event.Name != openLITGuardEvent:
			in.checks[0].Verdict = max(in.checks[0].Verdict, statedVerdict(&in.side))
		case event.Name != findingEvent:
			in.addCheck(&in.side, statedVerdict(&in.side))
		}
	}
}

func (in *Interpreter) addCheck(r *reading, verdict facts.Verdict) {
	if len(in.checks) < maxChecks {
		in.checks = append(in.checks, facts.Check{Name: in.label(r, guardName), Phase: in.phase(r), Verdict: verdict})
	}
}

func (in *Interpreter) phase(r *reading) string {
	switch string(new(folded).of(r.text(guardPhase))) {
	case "input", "llminput", "precall", "duringcall", "preflight", "pre", "prompt", "request":
		return "input"
	case "output", "llmoutput", "postcall", "postflight", "post", "completion", "response":
		return "output"
	default:
		return in.label(r, guardPhase)
	}
}

func isSkipped(r *reading) bool {
	word := new(folded).of(r.text(guardVerdict))
	return string(word) == "notrun" || string(word) == "skipped"
}

// guardCrashed reports whether the check itself broke, whatever verdict it fell back on.
func guardCrashed(r *reading) bool {
	word := new(folded).of(r.text(guardVerdict))
	return r.has(guardError) || string(word) == "guardrailfailedtorespond" || string(word) == "error"
}

// verdictOf reads a guardrail's word for its outcome.
func verdictOf(word string) facts.Verdict {
	switch string(new(folded).of(word)) {
	case "allow", "allowed", "pass", "passed", "success", "ok", "none", "safe", "valid", "clean", "approved",
		"nomatchfound", "notdetected":
		return facts.Passed
	case "deny", "denied", "block", "blocked", "modify", "modified", "warn", "warning", "audit", "escalate", "redact",
		"redacted", "mask", "masked", "anonymized", "fail", "failed", "flag", "flagged", "reject", "rejected", "unsafe",
		"triggered", "violation", "detected", "intervened", "guardrailintervened", "guardrailflagged", "matchfound":
		return facts.Triggered
	default:
		return facts.Unknown
	}
}

func triggeredIf(triggered, known bool) facts.Verdict {
	switch {
	case !known:
		return facts.Unknown
	case triggered:
		return facts.Triggered
	default:
		return facts.Passed
	}
}

// verdictIn reads three fields: a word, a boolean that is true for a pass, and one that is true for a trigger.
func verdictIn(r *reading, word, passed, triggered field) facts.Verdict {
	ok, known := r.truth(passed)
	return max(verdictOf(r.text(word)), triggeredIf(!ok, known), triggeredIf(r.truth(triggered)))
}

// statedVerdict reads the attributes that can only be verdicts. A trigger in any of them is a trigger.
func statedVerdict(r *reading) facts.Verdict {
	if guardCrashed(r) {
		return facts.Unknown
	}
	verdict := verdictIn(r, guardVerdict, guardPassed, guardTriggered)
	// A guardrail that only audits records what it lets through as well.
	if action := r.text(guardAction); verdict == facts.Unknown || !strings.EqualFold(action, "audit") {
		verdict = max(verdict, verdictOf(action))
	}
	// A provider's own result may be the boolean "was anything detected".
	return cmp.Or(verdict, triggeredIf(r.truth(guardVerdict)))
}

// looseVerdictOf reads what an application has written on a guardrail span for want of a convention.
func looseVerdictOf(r *reading) facts.Verdict {
	if guardCrashed(r) || statedVerdict(r) != facts.Unknown {
		return facts.Unknown
	}
	verdict := max(verdictIn(r, looseVerdict, loosePassed, looseTriggered),
		verdictInDocument(r.raw(output, toolResult), 0), verdictInDocument(r.raw(metadata), 0))
	if verdict == facts.Unknown && strings.EqualFold(r.text(level), "warning") {
		return facts.Triggered
	}
	return cmp.Or(verdict, verdictOf(r.text(status)))
}

func verdictInDocument(document string, depth int) (verdict facts.Verdict) {
	if !strings.HasPrefix(document, "{") || len(document) > maxVerdictBytes {
		return verdictOf(unquote(document))
	}
	gjson.Parse(document).ForEach(func(key, value gjson.Result) bool {
		switch string(new(folded).of(key.Str)) {
		case "triggered", "tripwiretriggered", "blocked", "flagged", "tripwire", "violation", "detected":
			verdict = max(verdict, triggeredIf(value.Bool(), value.IsBool()))
		case "passed", "pass", "allowed", "valid", "isvalid", "safe", "issafe", "validationpassed":
			verdict = max(verdict, triggeredIf(!value.Bool(), value.IsBool()))
		case "results": // a moderation API's, one for each input
			value.ForEach(func(_, result gjson.Result) bool {
				if depth == 0 {
					verdict = max(verdict, verdictInDocument(result.Raw, depth+1))
				}
				return true
			})
		case "action", "verdict", "decision", "outcome", "result", "status", "output":
			if depth == 0 {
				verdict = max(verdict, verdictInDocument(value.Raw, depth+1))
			} else {
				verdict = max(verdict, verdictOf(value.Str))
			}
		}
		return true
	})
	return verdict
}

// filterMatched reads a provider's report. Azure's lists every category with "filtered", and Bedrock's has
// lists of what matched.
func filterMatched(report string) bool {
	if strings.Contains(report, `"filtered"`) {
		return containsAny(report, `"filtered":true`, `"filtered": true`)
	}
	return !isEmptyJSON(gjson.Parse(report), 0)
}
