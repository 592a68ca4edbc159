package price

import (
	"fmt"
	"regexp"
	"strings"

	"spanledger/schema"
)

// ownPrices is the user's price file. Later discounts and contracts win over earlier ones.
type ownPrices struct {
	aliases   map[string]string
	discounts []discount
	contracts []contract
}

// scope says which calls an entry of the user's file covers. An empty provider or model covers all.
type scope struct {
	provider, model string
	pattern         *regexp.Regexp
	window
	note string
}

type contract struct {
	scope
	price period
}

type discount struct {
	scope
	percent float64
}

// schedule returns the user's prices for a model: rates of their own, and else the discounted list price.
func (o *ownPrices) schedule(provider, model string, listed listing) schedule {
	var s schedule
	// A call that only speaks OpenAI's protocol is not billed by OpenAI.
	if namesProtocol(provider) && listed.entry != nil {
		provider = listed.seller
	}
	for _, d := range o.discounts {
		if listed.entry != nil && d.covers(provider, model, listed) {
			s = append(s, d.apply(listed.entry)...)
		}
	}
	for _, c := range o.contracts {
		if c.covers(provider, model, listed) {
			s = append(s, c.price)
		}
	}
	return s
}

func (s *scope) covers(provider, model string, listed listing) bool {
	if s.provider != "" && s.provider != provider && s.provider != listed.seller {
		return false
	}
	return s.pattern.MatchString(model) ||
		s.pattern.MatchString(model[strings.LastIndexByte(model, '/')+1:]) ||
		listed.entry != nil && s.pattern.MatchString(fold(listed.entry.ID))
}

// specificity ranks an exact model above a pattern, a longer pattern above a shorter, and then a named
// provider above none.
func (s *scope) specificity() int {
	rank := 2 * len(strings.ReplaceAll(s.model, "*", ""))
	if !strings.Contains(s.model, "*") {
		rank = 1 << 30
	}
	if s.provider != "" {
		rank++
	}
	return rank
}

func (d *discount) apply(e *entry) schedule {
	var s schedule
	for _, p := range e.prices {
		w := p.window
		w.from, w.until = max(w.from, d.from), min(w.until, d.until)
		applied := schema.AppliedPrice{Source: schema.PriceOwn, Provider: e.provider, Model: e.ID}
		applied.Note = joinNotes(fmt.Sprintf("%v%% off the list price", d.percent), d.note)
		if len(p.tariffs) > 0 {
			applied.Note = joinNotes(applied.Note, p.tariffs[0].applied.Note)
		}
		s = append(s, newPeriod(w, p.card, (100-d.percent)/100, applied))
	}
	return s
}
