package price

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"spanledger/schema"
)

// list is a price list in genai-prices' format.
type list struct {
	Providers []*provider `json:"providers"`
	byID      map[string]*provider
}

type provider struct {
	ID string `json:"id"`
	// NameRule recognises other names of the provider, and ModelRule the models that it makes.
	NameRule  rule `json:"provider_match"`
	ModelRule rule `json:"model_match"`
	// Fallbacks are providers whose models this one sells at their prices.
	Fallbacks []string `json:"fallback_model_providers"`
	Entries   []entry  `json:"models"`
}

type entry struct {
	ID     string          `json:"id"`
	Rule   rule            `json:"match"`
	Prices json.RawMessage `json:"prices"`

	provider string
	prices   schedule
}

// datedRates is one of an entry's prices. Each rate is a number or a tieredRate.
type datedRates struct {
	Constraint map[string]string          `json:"constraint"`
	Rates      map[string]json.RawMessage `json:"prices"`
}

type tieredRate struct {
	Base  float64 `json:"base"`
	Tiers []struct {
		Start int64   `json:"start"`
		Price float64 `json:"price"`
	} `json:"tiers"`
}

// parseList reads an array of providers, or an object that has one under "providers".
func parseList(data []byte) (*list, error) {
	data = bytes.TrimSpace(decodeText(data))
	l := &list{byID: map[string]*provider{}}
	var into any = l
	if bytes.HasPrefix(data, []byte("[")) {
		into = &l.Providers
	}
	if err := json.Unmarshal(data, into); err != nil {
		return nil, fmt.Errorf("not JSON in genai-prices' format: %w", err)
	}
	entries := 0
	for _, p := range l.Providers {
		if p == nil || p.ID == "" {
			return nil, errors.New("a provider has no id")
		}
		if err := p.compile(); err != nil {
			return nil, fmt.Errorf("provider %s: %w", p.ID, err)
		}
		l.byID[p.ID] = p
		entries += len(p.Entries)
	}
	if entries == 0 {
		return nil, errors.New("it has no models; genai-prices' format is an array of providers, each with models")
	}
	return l, nil
}

func (p *provider) compile() error {
	if err := errors.Join(p.NameRule.compile(), p.ModelRule.compile()); err != nil {
		return err
	}
	for i := range p.Entries {
		e := &p.Entries[i]
		e.provider = p.ID
		if err := errors.Join(e.Rule.compile(), e.compilePrices()); err != nil {
			return fmt.Errorf("model %s: %w", e.ID, err)
		}
	}
	return nil
}

func (e *entry) compilePrices() error {
	if e.Prices == nil || string(e.Prices) == "null" {
		return errors.New("it has no prices")
	}
	dated := make([]datedRates, 1)
	var into any = &dated[0].Rates
	if e.Prices[0] == '[' {
		into = &dated
	}
	if err := json.Unmarshal(e.Prices, into); err != nil {
		return err
	}
	for _, d := range dated {
		w, note, err := parseConstraint(d.Constraint)
		if err != nil {
			return err
		}
		card, err := parseRates(d.Rates)
		if err != nil {
			return err
		}
		applied := schema.AppliedPrice{Source: schema.PriceList, Provider: e.provider, Model: e.ID, Note: note}
		e.prices = append(e.prices, newPeriod(w, card, 1, applied))
	}
	e.Prices = nil
	return nil
}

func parseConstraint(c map[string]string) (w window, note string, err error) {
	w = always()
	switch {
	case len(c) == 0:
		return w, "", nil
	case c["start_date"] != "":
		w.from, err = parseInstant(c["start_date"])
		return w, "from " + c["start_date"], err
	case c["start_time"] != "":
		if w.opens, err = parseClock(c["start_time"]); err == nil {
			w.closes, err = parseClock(c["end_time"])
		}
		return w, "daily from " + c["start_time"] + " to " + c["end_time"], err
	}
	return w, "", fmt.Errorf("unknown constraint %v", c)
}

func parseClock(text string) (int64, error) {
	t, err := time.Parse(time.RFC3339, "1970-01-02T"+text)
	if err != nil {
		return 0, fmt.Errorf("%q is not a time of day like 16:30:00Z", text)
	}
	return t.UnixNano() % day, nil
}

// parseRates returns an empty card for a free model, and nil for one that is priced by the page or the hour.
func parseRates(rates map[string]json.RawMessage) (rateCard, error) {
	card := rateCard{}
	for c := range classCount {
		raw := rates[classes[c].listKey]
		if raw == nil && c == output {
			// A model that makes only images or speech has no rate for text.
			if raw = rates["output_image_mtok"]; raw == nil {
				raw = rates[classes[outputAudio].listKey]
			}
		}
		if err := card.parse(c, raw); err != nil {
			return nil, err
		}
	}
	if len(card) == 0 && len(rates) > 0 {
		return nil, nil
	}
	return card, nil
}

func (card rateCard) parse(c class, raw json.RawMessage) error {
	if raw == nil || string(raw) == "null" {
		return nil
	}
	var r tieredRate
	var into any = &r.Base
	if raw[0] == '{' {
		into = &r
	}
	if err := json.Unmarshal(raw, into); err != nil {
		return fmt.Errorf("%s: %w", classes[c].listKey, err)
	}
	err := card.set(c, 0, r.Base)
	for _, tier := range r.Tiers {
		err = errors.Join(err, card.set(c, max(tier.Start, 0), tier.Price))
	}
	return err
}
