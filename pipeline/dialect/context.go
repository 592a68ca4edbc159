package dialect

import (
	"cmp"
	"slices"
	"strings"

	"spanledger/pipeline/facts"
	"spanledger/schema"
)

// The limits on a span's business attributes. Past maxAttrs, those whose keys sort first are kept.
const (
	maxAttrs          = 32
	maxAttrKeyBytes   = 64
	maxAttrValueBytes = 128

	maxOrigins = 4096
)

// origin is what is worked out once for a resource and a scope.
type origin struct {
	facts.Origin
	marks             dialectSet
	cacheOutsideInput bool
	// variant is the last form in which a span's own attributes left the origin.
	variant *facts.Origin
}

func (in *Interpreter) origin(source *schema.Origin) *origin {
	if source == nil {
		return &origin{}
	}
	if known := in.origins[source.Hash]; known != nil {
		return known
	}
	o := in.readOrigin(source)
	if len(in.origins) >= maxOrigins {
		clear(in.origins)
	}
	if source.Hash != 0 {
		in.origins[source.Hash] = o
	}
	return o
}

func (in *Interpreter) readOrigin(source *schema.Origin) *origin {
	r := &in.side
	r.reset()
	r.read(source.Resource)
	var context facts.Details
	in.readContext(r, &context)
	o := &origin{
		Origin: facts.Origin{
			Context: schema.Context{
				Service: in.label(r, serviceName), Environment: in.label(r, environment), Version: in.label(r, version),
				Agent: context.Agent, Workflow: context.Workflow, UserID: context.UserID, SessionID: context.SessionID,
				Attrs: context.Attrs,
			},
			EvalRunID: context.EvalRunID, Scope: in.labels.Get(source.ScopeName),
		},
		cacheOutsideInput: slices.Contains(in.cfg.CacheOutsideInput, source.ScopeName),
	}
	for i, d := range in.vocabulary.dialects {
		if hasAnyPrefix(o.Scope, strings.Fields(d.scopes)) {
			o.marks |= 1 << i
		}
	}
	return o
}

// spanOrigin lets a span supply the environment or the version that its resource lacks.
func (in *Interpreter) spanOrigin(from *origin, r *reading) *facts.Origin {
	if (from.Environment != "" || !r.has(environment)) && (from.Version != "" || !r.has(version)) {
		return &from.Origin
	}
	env, release := cmp.Or(from.Environment, in.label(r, environment)), cmp.Or(from.Version, in.label(r, version))
	if from.variant == nil || from.variant.Environment != env || from.variant.Version != release {
		from.variant = new(from.Origin)
		from.variant.Environment, from.variant.Version = env, release
	}
	return from.variant
}

func (in *Interpreter) label(r *reading, fields ...field) string {
	return in.labels.Get(r.text(fields...))
}

// readContext reads on whose behalf the span ran.
func (in *Interpreter) readContext(r *reading, out *facts.Details) {
	switch {
	case r.kind == schema.KindAgent:
		r.offer(agentName, r.subject())
	case r.kind == schema.KindWorkflow && strings.HasPrefix(r.name, "invoke_workflow "):
		r.offer(workflowName, r.subject())
	}
	if r.kind != schema.KindOther {
		out.Name = in.labels.Get(r.name)
	}
	out.Agent, out.Workflow = in.label(r, agentName), in.label(r, workflowName)
	out.UserID, out.SessionID, out.EvalRunID = in.label(r, userID), in.label(r, sessionID), in.label(r, evalRunID)
	if len(r.attrs) > 0 {
		out.Attrs = in.businessAttrs(r)
	}
}

// subject returns the name of the agent, tool or guardrail that the span is about, for want of an attribute
// that says so. A span named only for its kind, such as "agent-loop", has none.
func (r *reading) subject() string {
	if entity := r.text(entityName); entity != "" {
		return entity
	}
	verb := firstWord(r.name)
	_, isKind := r.vocabulary.kindOf(verb)
	if _, isName := r.vocabulary.kindOfName(verb); !isKind && !isName {
		return r.name
	}
	subject := strings.TrimLeft(r.name[len(verb):], ": ")
	if subject == r.text(requestModel) {
		return ""
	}
	return subject
}

func (in *Interpreter) businessAttrs(r *reading) []schema.Label {
	switch {
	case r.flags.Has(facts.Request) || r.kind == schema.KindAgent:
		r.dropAttrs("model", "model_name", "status", "success")
	case r.kind == schema.KindTool:
		r.dropAttrs("status", "success")
	case r.kind == schema.KindGuardrail:
		// A check's own findings, such as its score, would otherwise become the whole run's.
		r.attrs = slices.DeleteFunc(r.attrs, func(a businessAttr) bool {
			return a.key == "score" || r.vocabulary.rule(a.key).field != none
		})
	}
	in.attrs = in.attrs[:0]
	for i := range r.attrs {
		attr := &r.attrs[i]
		value := in.attrValue(&attr.value)
		if value == "" && attr.key == schema.ScenarioAttr {
			// A scenario is often named by its whole question.
			value = in.labels.Get(attr.value.Text)
		}
		if value != "" {
			in.attrs = append(in.attrs, schema.Label{Key: attr.key, Value: value})
		}
	}
	slices.SortStableFunc(in.attrs, func(a, b schema.Label) int { return strings.Compare(a.Key, b.Key) })
	attrs := slices.CompactFunc(in.attrs, func(a, b schema.Label) bool { return a.Key == b.Key })
	return in.labelled.Clone(attrs[:min(len(attrs), maxAttrs)])
}

// attrValue returns the text of a short scalar, or else "".
func (in *Interpreter) attrValue(value *schema.Value) string {
	switch value.Type {
	case schema.TypeInt, schema.TypeDouble, schema.TypeBool:
		in.buffer = value.AppendText(in.buffer[:0])
		return in.labels.Get(stringOf(in.buffer))
	case schema.TypeString:
		text := value.Text
		if len(text) > maxAttrValueBytes || strings.HasPrefix(text, "{") || strings.HasPrefix(text, `["`) {
			return ""
		}
		return in.labels.Get(unquote(text))
	default:
		return ""
	}
}
