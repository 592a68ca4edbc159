package dialect

import (
	"slices"
	"strings"

	"spanledger/internal/memo"
	"spanledger/schema"
)

const (
	// maxWordBytes bounds the kinds and span names that are looked up.
	maxWordBytes = 64
	// maxCarriedKeyBytes bounds the prefixes that are taken off one key.
	maxCarriedKeyBytes = 256

	// The lower rank wins, and zero means that a field is absent.
	configuredRank = 1
	ranksInDialect = 32
	offeredRank    = 1<<16 - 1
)

// dialectSet has a bit for each of dialects().
type dialectSet uint32

// rule is what an attribute's key means.
type rule struct {
	field   field
	content bool
	rank    uint16
	marks   dialectSet
	// index orders the items of a listed field.
	index uint32
	// label is the key of the business attribute that this is, if any.
	label string
}

// vocabulary is the dialects' tables, merged.
type vocabulary struct {
	dialects []dialect
	// keys holds the tables' keys, and lookup those and every other key that has been seen.
	keys                   map[string]rule
	lookup                 memo.Cache[rule]
	kinds, names, ownNames map[string]schema.Kind
	// namespaces leaves out those of the general conventions, whose attributes are never content.
	namespaces, generalNamespaces, carriers []string
	contentWords, descriptiveWords          []string
}

func newVocabulary(cfg Config) (*vocabulary, error) {
	v := &vocabulary{
		dialects: dialects(), keys: map[string]rule{},
		kinds: map[string]schema.Kind{}, names: map[string]schema.Kind{}, ownNames: map[string]schema.Kind{},
		generalNamespaces: strings.Fields(openTelemetry().namespaces),
		contentWords: strings.Fields("prompt prompts prompt_template completion completions message messages " +
			"input_messages output_messages content contents text input inputs output outputs arguments args result " +
			"query question answer document documents input_documents output_documents embeddings reasoning thought " +
			"thinking instructions system_prompt explanation reason description parameters tools functions toolchoice " +
			"json_schema body user_input user_message user_query tool_input tool_output tool_result tool_args"),
		descriptiveWords: strings.Fields("type mime_type name id role version count length top_k score"),
	}
	for i := range v.dialects {
		v.add(i)
	}
	for i, d := range v.dialects {
		for _, key := range strings.Fields(d.marks) {
			marked := v.keys[key]
			marked.marks |= 1 << i
			v.keys[key] = marked
		}
	}
	v.keys[schema.ScenarioAttr] = rule{label: schema.ScenarioAttr}
	err := v.configure(cfg)
	v.lookup = memo.New(v.derive)
	return v, err
}

func (v *vocabulary) add(i int) {
	d := &v.dialects[i]
	for meaning, keys := range d.keys {
		for place, key := range strings.Fields(keys) {
			r := rule{field: meaning, content: meaning.isContent(), rank: uint16((i+1)*ranksInDialect + place)}
			if meaning.isLoose() && !strings.Contains(key, ".") {
				r.label = key
			}
			v.keys[key] = r
		}
	}
	addWords(v.kinds, d.kinds)
	addWords(v.names, d.names)
	for _, namespace := range strings.Fields(d.namespaces) {
		if !slices.Contains(v.generalNamespaces, namespace) {
			v.namespaces = append(v.namespaces, namespace)
		}
	}
	v.carriers = append(v.carriers, strings.Fields(d.carriers)...)
}

func addWords(into map[string]schema.Kind, lists map[schema.Kind]string) {
	for kind, words := range lists {
		for _, word := range strings.Fields(words) {
			into[fold(word)] = kind
		}
	}
}

// rule returns the meaning of a key, at the cost of one lookup for any key that has been seen before.
func (v *vocabulary) rule(key string) rule { return v.lookup.Get(key) }

func (v *vocabulary) derive(key string) rule {
	if r, ok := v.keys[key]; ok {
		return r
	}
	if r, ok := v.matchPattern(key); ok {
		return r
	}
	for _, carrier := range v.carriers {
		if own, ok := strings.CutPrefix(key, carrier); ok && len(key) <= maxCarriedKeyBytes {
			return v.derive(own).carried()
		}
	}
	segments := strings.Split(strings.ToLower(key), ".")
	last := segments[len(segments)-1]
	switch {
	case hasAnyPrefix(key, v.generalNamespaces):
		return rule{}
	case hasAnyPrefix(key, v.namespaces):
		isContentWord := func(word string) bool { return slices.Contains(v.contentWords, word) }
		return rule{content: !slices.Contains(v.descriptiveWords, last) && slices.ContainsFunc(segments, isContentWord)}
	case slices.Contains(v.contentWords, last):
		return rule{content: true}
	case len(key) > maxAttrKeyBytes:
		return rule{}
	default:
		return rule{label: clean(key)}
	}
}

// carried gives the meaning of an application's own key when a dialect passes it on. It can say on whose
// behalf a run is, and never what a span is or used.
func (r rule) carried() rule {
	switch r.field {
	case userID, sessionID, evalRunID, workflowName, agentName:
		return rule{field: r.field, rank: r.rank + 1}
	default:
		return rule{content: r.content, label: r.label}
	}
}

// matchPattern looks a key up with its indexes as #, and then with its second segment as *.
func (v *vocabulary) matchPattern(key string) (rule, bool) {
	segments := strings.Split(key, ".")
	var index uint32
	for i, segment := range segments {
		if n, ok := parseIndex(segment); ok {
			segments[i], index = "#", index<<16|n
		}
	}
	r, ok := v.keys[strings.Join(segments, ".")]
	if !ok && len(segments) == 3 {
		r, ok = v.keys[segments[0]+".*."+segments[2]]
	}
	r.index = index
	return r, ok
}

func (v *vocabulary) kindOf(value string) (schema.Kind, bool) { return lookupFolded(v.kinds, value) }

// kindOfName knows a span by the first word of its name.
func (v *vocabulary) kindOfName(name string) (schema.Kind, bool) {
	return lookupFolded(v.names, firstWord(name))
}

// ownKindOfName knows a span by a configured name: its whole name, or the first word.
func (v *vocabulary) ownKindOfName(name string) (schema.Kind, bool) {
	if len(v.ownNames) == 0 {
		return 0, false
	}
	if kind, ok := lookupFolded(v.ownNames, name); ok {
		return kind, true
	}
	return lookupFolded(v.ownNames, firstWord(name))
}
