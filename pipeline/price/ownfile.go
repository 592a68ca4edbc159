package price

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"

	"spanledger/internal/suggest"
	"spanledger/schema"
)

// ownReader reads the user's price file from its syntax tree, and collects every mistake with its line.
type ownReader struct {
	list     *list
	own      ownPrices
	seen     map[string]int
	mistakes []error
}

// fields is a YAML mapping's values by key.
type fields map[string]ast.Node

var scopeKeys = []string{"provider", "model", "from", "until"}

func parseOwn(data []byte, l *list) (*ownPrices, error) {
	file, err := parser.ParseBytes([]byte(strings.ReplaceAll(string(decodeText(data)), "\r\n", "\n")), 0)
	if err != nil {
		if located, ok := errors.AsType[yaml.Error](err); ok && located.GetToken() != nil {
			return nil, fmt.Errorf("line %d: %s", located.GetToken().Position.Line, located.GetMessage())
		}
		return nil, err
	}
	r := ownReader{list: l, own: ownPrices{aliases: map[string]string{}}, seen: map[string]int{}}
	for _, doc := range file.Docs {
		top := r.fields(doc.Body, "models", "discounts", "aliases")
		for _, node := range r.items(top["models"]) {
			r.contract(node)
		}
		for _, node := range r.items(top["discounts"]) {
			r.discount(node)
		}
		for _, pair := range r.pairs(top["aliases"]) {
			r.alias(pair)
		}
	}
	slices.SortStableFunc(r.own.contracts, func(a, b contract) int { return compareScopes(&a.scope, &b.scope) })
	slices.SortStableFunc(r.own.discounts, func(a, b discount) int { return compareScopes(&a.scope, &b.scope) })
	return &r.own, errors.Join(r.mistakes...)
}

func compareScopes(a, b *scope) int {
	return cmp.Or(cmp.Compare(a.specificity(), b.specificity()), cmp.Compare(a.from, b.from))
}

func (r *ownReader) contract(node ast.Node) {
	f := r.fields(node, slices.Concat(scopeKeys, classNames(), []string{"tiers"})...)
	for _, key := range []string{"model", "input", "output"} {
		if f[key] == nil && (key != "output" || !strings.Contains(r.text(f["model"]), "embed")) {
			r.fail(node, "%s is missing", key)
		}
	}
	card := rateCard{}
	r.rates(f, 0, card)
	for _, tier := range r.items(f["tiers"]) {
		f := r.fields(tier, append(classNames(), "above")...)
		above, err := strconv.ParseInt(strings.ReplaceAll(r.text(f["above"]), "_", ""), 10, 64)
		if err != nil || above <= 0 {
			r.fail(tier, "a tier needs above, a positive whole number of input tokens")
		}
		r.rates(f, above, card)
	}
	s := r.scope(node, f, "price")
	applied := schema.AppliedPrice{Source: schema.PriceOwn, Provider: s.provider, Model: s.model, Note: s.note}
	r.own.contracts = append(r.own.contracts, contract{s, newPeriod(s.window, card, 1, applied)})
}

func (r *ownReader) rates(f fields, above int64, card rateCard) {
	for c := range classCount {
		if node := f[classes[c].name]; node != nil {
			r.check(node, card.set(c, above, r.number(node, strings.TrimPrefix(r.text(node), "$"))))
		}
	}
}

func (r *ownReader) discount(node ast.Node) {
	f := r.fields(node, slices.Concat(scopeKeys, []string{"percent"})...)
	if f["provider"] == nil || f["percent"] == nil {
		r.fail(node, "a discount needs a provider and a percent")
		return
	}
	percent := r.number(f["percent"], strings.TrimSuffix(r.text(f["percent"]), "%"))
	if !(percent >= -100 && percent <= 100) {
		r.fail(f["percent"], "percent is %v, but must be from -100 to 100", percent)
	}
	r.own.discounts = append(r.own.discounts, discount{r.scope(node, f, "discount"), percent})
}

func (r *ownReader) alias(pair *ast.MappingValueNode) {
	name, target := fold(r.text(pair.Key)), fold(r.text(pair.Value))
	if r.list.resolve("", target).entry == nil {
		r.fail(pair.Key, "%q is not on the price list; name its provider, as in groq/llama-3.1-8b-instant", target)
	}
	r.own.aliases[name] = target
}

func (r *ownReader) scope(node ast.Node, f fields, what string) scope {
	s := scope{provider: CanonicalProvider(r.text(f["provider"])), model: cmp.Or(fold(r.text(f["model"])), "*"), window: always()}
	s.pattern = regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(s.model, "?")), `\*`, ".*") + "$")
	for i, bound := range []*int64{&s.from, &s.until} {
		if key := []string{"from", "until"}[i]; f[key] != nil {
			at, err := parseInstant(r.text(f[key]))
			if r.check(f[key], err) {
				*bound, s.note = at, joinNotes(s.note, key+" "+r.text(f[key]))
			}
		}
	}
	if s.from >= s.until {
		r.fail(node, "until must be later than from")
	}
	id := fmt.Sprint(what, "\n", s.provider, "\n", s.model, "\n", s.from)
	if first, ok := r.seen[id]; ok {
		r.fail(node, "line %d already has a %s for this provider, model and start", first, what)
	}
	r.seen[id] = line(node)
	return s
}

func classNames() []string {
	names := make([]string, classCount)
	for c := range classes {
		names[c] = classes[c].name
	}
	return names
}

func (r *ownReader) fields(node ast.Node, keys ...string) fields {
	f := fields{}
	for _, pair := range r.pairs(node) {
		key := r.text(pair.Key)
		if !slices.Contains(keys, key) {
			r.fail(pair.Key, "unknown key %q%s", key, suggest.Hint(key, keys))
		} else if !isEmpty(pair.Value) {
			f[key] = pair.Value
		}
	}
	return f
}

func (r *ownReader) pairs(node ast.Node) []*ast.MappingValueNode {
	if mapping, ok := node.(*ast.MappingNode); ok {
		return mapping.Values
	}
	if !isEmpty(node) {
		r.fail(node, "expected keys and values")
	}
	return nil
}

func (r *ownReader) items(node ast.Node) []ast.Node {
	if sequence, ok := node.(*ast.SequenceNode); ok {
		return sequence.Values
	}
	if !isEmpty(node) {
		r.fail(node, `expected a list, each item starting with "- "`)
	}
	return nil
}

// text returns a scalar as it was written, so that a model named 1.10 keeps its name.
func (r *ownReader) text(node ast.Node) string {
	switch node.(type) {
	case nil, *ast.NullNode:
		return ""
	case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
		return strings.TrimSpace(node.GetToken().Value)
	}
	r.fail(node, "expected a plain name, number or date")
	return ""
}

func (r *ownReader) number(node ast.Node, text string) float64 {
	n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil {
		r.fail(node, "%q is not a number like 2.50", text)
		return 0
	}
	return n
}

func (r *ownReader) check(node ast.Node, err error) bool {
	if err != nil {
		r.fail(node, "%w", err)
	}
	return err == nil
}

func (r *ownReader) fail(node ast.Node, format string, args ...any) {
	r.mistakes = append(r.mistakes, fmt.Errorf("line %d: %w", line(node), fmt.Errorf(format, args...)))
}

func line(node ast.Node) int { return node.GetToken().Position.Line }

func isEmpty(node ast.Node) bool {
	return node == nil || node.Type() == ast.NullType || node.Type() == ast.CommentType
}
