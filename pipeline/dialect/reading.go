package dialect

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"spanledger/pipeline/facts"
	"spanledger/schema"
)

// reading is the attributes of one span, event or resource, sorted into fields. It borrows their strings.
type reading struct {
	vocabulary *vocabulary
	// values[f] means something only where ranks[f] is set.
	values [fieldCount]schema.Value
	attrs  []businessAttr
	listed []listedValue
	state
}

// state is the part of a reading that starts from zero.
type state struct {
	ranks       [fieldCount]uint16
	span        *schema.Span
	name, scope string
	marks       dialectSet
	signal      bool

	// A dialect's refine function may set what follows.

	kind  schema.Kind
	flags facts.Flags
	// mayRequest says that the span is a model request if it has a model and usage, whatever its kind.
	mayRequest bool
	// providerCounts says that token counts are the provider's own: for some, input leaves out the cache.
	providerCounts bool
	// bucketCounts says that no token is in two counts.
	bucketCounts    bool
	cacheUnreported bool
	// losesArguments says that {} in a request for a tool may stand for any arguments.
	losesArguments bool
	// timesIdentify says that copies of one check, under different span ids, start at exactly the same time.
	timesIdentify bool
	// tripwire names the guardrail that stopped this run.
	tripwire string
}

type businessAttr struct {
	key   string
	value schema.Value
}

type listedValue struct {
	field field
	index uint32
	text  string
}

func (r *reading) reset() {
	r.state, r.attrs, r.listed = state{}, r.attrs[:0], r.listed[:0]
}

func (r *reading) read(attrs []schema.Attr) {
	for i := range attrs {
		r.take(r.vocabulary.rule(attrs[i].Key), &attrs[i].Value)
	}
}

func (r *reading) take(rule rule, value *schema.Value) {
	r.marks |= rule.marks
	if rule.label != "" {
		r.attrs = append(r.attrs, businessAttr{rule.label, *value})
	}
	if rule.field.isCount() && value.Type == schema.TypeInt && value.Int() <= 0 {
		// A default of zero under one name must not hide the count under another.
		rule.rank = offeredRank
	}
	switch f := rule.field; {
	case f == none || isBlank(f, value):
	case f.isListed():
		r.listed = append(r.listed, listedValue{f, rule.index, value.Text})
	case r.ranks[f] == 0 || rule.rank < r.ranks[f]:
		r.values[f], r.ranks[f] = *value, rule.rank
		r.signal = r.signal || f.isSignal()
	}
}

// isBlank reports whether a value says nothing, and so must not hide another name's. An empty result says a lot.
func isBlank(f field, value *schema.Value) bool {
	switch value.Type {
	case schema.TypeString:
		return value.Text == "" && f != toolResult && f != output && f != marker
	case schema.TypeDouble:
		return math.IsNaN(value.Double())
	default:
		return value.Type == schema.TypeEmpty || value.Type == 0
	}
}

// readMetadata takes the members of a JSON object of the application's own as if they were attributes.
func (r *reading) readMetadata() {
	const maxMetadataBytes = 8 << 10
	document := r.raw(metadata)
	if len(document) > maxMetadataBytes || !strings.HasPrefix(document, "{") {
		return
	}
	// What IsOrdinary cannot see must not make an AI span.
	signal := r.signal
	gjson.Parse(document).ForEach(func(key, member gjson.Result) bool {
		if member.Type != gjson.JSON && member.Type != gjson.Null {
			value := schema.String(member.Raw)
			if member.Type == gjson.String {
				value.Text = member.Str
			}
			r.take(r.vocabulary.rule(key.Str).carried(), &value)
		}
		return true
	})
	r.signal = signal
}

func (r *reading) has(f field) bool { return r.ranks[f] != 0 }

// offer gives a field a value if it has none.
func (r *reading) offer(f field, text string) {
	if !r.has(f) && text != "" {
		r.values[f], r.ranks[f] = schema.String(text), offeredRank
	}
}

// replace gives a field a value, or with "" takes it away.
func (r *reading) replace(f field, text string) {
	r.ranks[f] = 0
	r.offer(f, text)
}

// dropAttrs takes away what looks like a business attribute and is an instrumentation's own.
func (r *reading) dropAttrs(keys ...string) {
	r.attrs = slices.DeleteFunc(r.attrs, func(a businessAttr) bool { return slices.Contains(keys, a.key) })
}

func (r *reading) isRequestKind() bool {
	return r.kind == schema.KindLLM || r.kind == schema.KindEmbedding
}

// raw returns the first of the fields that is present, as it was sent.
func (r *reading) raw(fields ...field) string {
	for _, f := range fields {
		if !r.has(f) {
			continue
		}
		value := &r.values[f]
		if value.HasText() {
			return value.Text
		}
		return string(value.AppendText(nil))
	}
	return ""
}

// text is raw for a label: it takes the first item of a list, and the quotes off a JSON string.
func (r *reading) text(fields ...field) string {
	text := r.raw(fields...)
	switch {
	case strings.HasPrefix(text, `["`):
		return gjson.Parse(text[1:]).Str
	case text == "[]" || text == "null" || text == "None" || text == "undefined":
		return ""
	default:
		return unquote(text)
	}
}

// unquote reads a JSON string, and leaves any other text as it is.
func unquote(text string) string {
	if len(text) >= 2 && text[0] == '"' && text[len(text)-1] == '"' {
		return gjson.Parse(text).Str
	}
	return text
}

func (r *reading) hasModel() bool {
	return r.has(responseModel) || r.has(requestModel) || r.has(looseModel)
}

func (r *reading) hasUsage() bool {
	return r.has(inputTokens) || r.has(outputTokens) || r.has(totalTokens) || r.has(usageDocument) || r.has(providerUsage)
}

// number returns a field's finite number, however it was typed.
func (r *reading) number(f field) (n float64, ok bool) {
	if !r.has(f) {
		return 0, false
	}
	switch value := &r.values[f]; value.Type {
	case schema.TypeInt:
		return float64(value.Int()), true
	case schema.TypeDouble:
		n = value.Double()
	default:
		var err error
		if n, err = strconv.ParseFloat(strings.TrimSpace(r.text(f)), 64); err != nil {
			return 0, false
		}
	}
	return n, !math.IsNaN(n) && !math.IsInf(n, 0)
}

// truth returns a field's boolean, however it was typed.
func (r *reading) truth(f field) (truth, ok bool) {
	if !r.has(f) {
		return false, false
	}
	truth, err := strconv.ParseBool(r.text(f))
	return truth, err == nil
}
