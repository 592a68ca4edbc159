// Package price turns a call's usage into a cost, from the user's own prices, the cost that the sender
// reported, or a price list.
package price

import (
	"fmt"
	"strings"

	"spanledger/schema"
)

// Call is what a cost depends on.
type Call struct {
	Provider, Model string
	// Time is in Unix nanoseconds.
	Time  int64
	Usage schema.Usage
	// Reported is the cost that the sender stated, if any.
	Reported *schema.Money
}

// Book prices calls. It is safe for concurrent use.
type Book struct {
	list     *list
	own      *ownPrices
	reported *schema.AppliedPrice
	matches  matchCache
}

// match holds the prices of one provider and model, as a sender spelled them.
type match struct {
	provider, model string
	own, list       schedule
	// listedBy is the provider on whose list the model is.
	listedBy string
}

// Default compiles the built-in list, which takes some milliseconds.
func Default() *Book {
	book, err := Compile(Sources{List: []byte(embeddedList)})
	if err != nil {
		panic(err)
	}
	return book
}

// Compile checks the sources and builds their book.
func Compile(sources Sources) (*Book, error) {
	list, err := parseList(sources.List)
	if err != nil {
		return nil, fmt.Errorf("price list: %w", err)
	}
	own, err := parseOwn(sources.Own, list)
	if err != nil {
		return nil, fmt.Errorf("price file: %w", err)
	}
	return &Book{list: list, own: own, reported: &schema.AppliedPrice{Source: schema.PriceReported}}, nil
}

// Cost returns the call's cost and the price applied, which is nil when the call is unpriced. The user's
// own price comes first, then the reported cost, then the list price at the call's time.
func (b *Book) Cost(c Call) (schema.Money, *schema.AppliedPrice) {
	m := b.lookUp(c.Provider, c.Model)
	t := m.own.at(c.Time, c.Usage.Input)
	if t == nil {
		if c.Reported != nil && *c.Reported >= 0 {
			return min(*c.Reported, MaxCost), b.reported
		}
		if t = m.list.at(c.Time, c.Usage.Input); t == nil {
			return 0, nil
		}
	}
	return t.cost(&c.Usage), &t.applied
}

// ProviderOf returns the provider on whose list a model is, or "", whichever price applies to it.
func (b *Book) ProviderOf(model string) string { return b.lookUp("", model).listedBy }

func (b *Book) lookUp(provider, model string) *match {
	hash := hashNames(provider, model)
	if m := b.matches.get(hash, provider, model); m != nil {
		return m
	}
	if len(provider) > maxNameBytes || len(model) > maxNameBytes {
		return &match{}
	}
	// The caller's strings may be borrowed from a decoder's buffer.
	m := &match{provider: strings.Clone(provider), model: strings.Clone(model)}
	b.resolve(m)
	b.matches.put(hash, m)
	return m
}

func (b *Book) resolve(m *match) {
	provider, model := CanonicalProvider(m.provider), fold(m.model)
	listed := b.list.resolve(provider, model)
	if alias, ok := b.own.aliases[model]; ok {
		listed = b.list.resolve(provider, alias)
	}
	if listed.entry != nil {
		m.list, m.listedBy = listed.entry.prices, listed.entry.provider
	}
	m.own = b.own.schedule(provider, model, listed)
}
