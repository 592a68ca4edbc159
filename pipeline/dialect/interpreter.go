// Package dialect reads the spans and log records of many instrumentations into facts. Each instrumentation
// has a file with a table of its names; the rest of the package is the rules that they share.
package dialect

import (
	"math/bits"
	"strings"

	"github.com/go-faster/jx"

	"spanledger/internal/memo"
	"spanledger/pipeline/facts"
	"spanledger/pipeline/facts/toolspec"
	"spanledger/schema"
)

// Interpreter turns spans and log records into facts, which share no memory with them. Use one per goroutine.
type Interpreter struct {
	cfg        Config
	vocabulary *vocabulary
	// main is the span or record in hand, and side one of its events or its resource.
	main, side reading
	// noSpan stands in for the span of a log record.
	noSpan schema.Span

	origins  map[uint64]*origin
	catalogs map[uint64]*catalog

	labels, providers, finishReasons, copies memo.Cache[string]

	python   *strings.Replacer
	json     jx.Decoder
	answer   answer
	shaper   toolspec.Shaper
	parts    []string
	buffer   []byte
	attrs    []schema.Label
	checks   []facts.Check
	labelled facts.Arena[schema.Label]
	checked  facts.Arena[facts.Check]
	requests facts.Arena[facts.ToolRequest]
}

// New builds an interpreter.
func New(cfg Config) (*Interpreter, error) {
	v, err := newVocabulary(cfg)
	if err != nil {
		return nil, err
	}
	return &Interpreter{
		cfg: cfg, vocabulary: v, main: reading{vocabulary: v}, side: reading{vocabulary: v},
		origins: map[uint64]*origin{}, catalogs: map[uint64]*catalog{},
		labels: memo.New(clean), providers: memo.New(providerName), finishReasons: memo.New(finishName),
		copies: memo.New(func(text string) string { return text }),
		python: strings.NewReplacer("'", `"`, "None", "null", "True", "true", "False", "false"),
	}, nil
}

// IsContent reports whether an attribute of a span, an event or a log record holds prompts, completions, tool
// arguments, results or definitions, documents, reasoning, or an error's text.
func (in *Interpreter) IsContent(key string) bool { return in.vocabulary.rule(key).content }

// IsOrdinary reports whether s has no sign of being an AI span. If so, Span gives it KindOther.
func (in *Interpreter) IsOrdinary(s *schema.Span) bool {
	for i := range s.Attrs {
		if in.vocabulary.rule(s.Attrs[i].Key).field.isSignal() {
			return false
		}
	}
	return !in.isKnownByNameOrEvents(s)
}

func (in *Interpreter) isKnownByNameOrEvents(s *schema.Span) bool {
	for i := range s.Events {
		if isGenAIEvent(s.Events[i].Name) {
			return true
		}
	}
	_, known := in.vocabulary.kindOfName(s.Name)
	_, own := in.vocabulary.ownKindOfName(s.Name)
	return known || own
}

// Span overwrites out with what s says.
func (in *Interpreter) Span(s *schema.Span, out *facts.Span) {
	from := in.origin(s.Origin)
	r := &in.main
	r.reset()
	r.span, r.name, r.scope, r.marks = s, s.Name, from.Scope, from.marks
	r.read(s.Attrs)
	r.readMetadata()
	*out = facts.Span{ID: s.SpanID, Parent: s.ParentID, Start: s.Start, End: s.End, Origin: in.spanOrigin(from, r)}
	in.checks = in.checks[:0]

	if r.signal || in.isKnownByNameOrEvents(s) {
		in.readMessageEvents(s)
		in.classify(r)
		in.describe(r, from, &out.Details)
		in.readVerdicts(r, &out.Details)
	}
	in.readFailure(r, &out.Details)
	if r.kind == schema.KindOther && (len(in.checks) > 0 || len(out.Scores) > 0 || out.HasUsage()) {
		r.kind = schema.KindWorkflow
	}
	in.readContext(r, &out.Details)
	out.Kind, out.Checks = r.kind, in.checked.Clone(in.checks)
	out.Flags |= r.flags
}

// classify settles the span's kind, and whether it describes a model request.
func (in *Interpreter) classify(r *reading) {
	var stated bool
	if r.kind, stated = statedKind(r); !stated {
		r.kind = inferredKind(r)
	}
	for marks := r.marks; marks != 0; marks &= marks - 1 {
		in.vocabulary.dialects[bits.TrailingZeros32(uint32(marks))].refine(r)
	}
	if kind, ok := in.vocabulary.ownKindOfName(r.name); ok {
		r.kind, stated = kind, true
	}
	if r.kind == schema.KindLLM {
		r.kind = kindOfModel(r.text(responseModel, requestModel, looseModel))
	}
	switch {
	case r.kind == schema.KindTool && isHandoff(r):
		r.kind = schema.KindWorkflow
	case r.isRequestKind() && stated:
		r.flags |= facts.Request
	case r.isRequestKind(), (r.mayRequest || r.kind == schema.KindReasoning) && r.hasModel() && r.hasUsage():
		r.flags |= facts.Request | facts.Inferred
	}
}

// kindOfModel tells the requests that are no chat or completion by their model.
func kindOfModel(model string) schema.Kind {
	switch {
	case strings.Contains(model, "embed"):
		return schema.KindEmbedding
	case hasAnyPrefix(model[strings.LastIndexByte(model, '/')+1:], []string{"omni-moderation", "text-moderation", "mistral-moderation"}):
		return schema.KindOther
	default:
		return schema.KindLLM
	}
}

func statedKind(r *reading) (schema.Kind, bool) {
	order := [...]field{operation, spanKind}
	if r.ranks[spanKind] == configuredRank {
		order = [...]field{spanKind, operation}
	}
	for _, f := range order {
		if kind, ok := r.vocabulary.kindOf(r.text(f)); ok {
			return kind, true
		}
	}
	return r.vocabulary.kindOfName(r.name)
}

// inferredKind knows a span by its attributes alone. An agent's name proves little, since some
// instrumentations copy it to every span beneath.
func inferredKind(r *reading) schema.Kind {
	switch agent := r.text(agentName); {
	case r.hasModel() && r.hasUsage():
		return schema.KindLLM
	case r.has(guardName) || r.hasVerdict():
		return schema.KindGuardrail
	case r.has(toolName):
		return schema.KindTool
	case agent != "" && (r.name == agent || containsAny(r.name, "agent", "Agent")) && !r.has(httpStatus):
		return schema.KindAgent
	case r.has(responseModel) || r.has(requestModel):
		return schema.KindLLM
	case r.has(scoreName) && !r.span.ParentID.IsZero():
		return schema.KindEvaluation
	case r.has(spanKind) || r.has(scoreName):
		// A root that carries a score is the run that was scored, and what lies beneath it is no judge's work.
		return schema.KindWorkflow
	default:
		return schema.KindOther
	}
}

// describe reads what belongs to the span's kind.
func (in *Interpreter) describe(r *reading, from *origin, out *facts.Details) {
	in.answer.reset()
	if r.flags.Has(facts.Request) {
		in.readRequest(r, from, out)
	} else if r.text(operation) != fetchResponse {
		in.readUsage(r, from, out)
	}
	switch {
	case r.kind == schema.KindTool:
		in.readTool(r, out)
	case r.kind == schema.KindAgent && r.has(toolDefinitions):
		out.Tools = in.catalog(r).encoded
	}
	if r.has(scoreName) || r.has(scoreValue) || r.has(scorePassed) {
		out.Scores = in.appendScore(out.Scores, r, r.span.SpanID, r.span.End)
	}
}
