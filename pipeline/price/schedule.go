package price

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"spanledger/schema"
)

const day = int64(24 * time.Hour)

// schedule is a model's prices over time. Of the periods that hold an instant, the last applies.
type schedule []period

// period is a price and the time in which it holds.
type period struct {
	window
	card rateCard
	// tariffs ascend by size of input, and are absent for a price that is not by the token.
	tariffs []tariff
}

// window is a half-open range of Unix nanoseconds, cut to the same hours of each UTC day when opens and
// closes differ.
type window struct {
	from, until   int64
	opens, closes int64
}

func always() window { return window{from: math.MinInt64, until: math.MaxInt64} }

func (w *window) holds(at int64) bool {
	if at < w.from || at >= w.until {
		return false
	}
	if w.opens == w.closes {
		return true
	}
	return (at%day-w.opens+2*day)%day < (w.closes-w.opens+day)%day
}

func (s schedule) at(time, inputTokens int64) *tariff {
	for i := len(s) - 1; i >= 0; i-- {
		if !s[i].holds(time) {
			continue
		}
		tariffs := s[i].tariffs
		for j := len(tariffs) - 1; j >= 0; j-- {
			if j == 0 || inputTokens > tariffs[j].above {
				return &tariffs[j]
			}
		}
		return nil
	}
	return nil
}

// rateCard is a price as it is written: US dollars by class, and then by the input size above which the
// figure applies. The base figure is at size 0.
type rateCard map[class]map[int64]float64

func (card rateCard) set(c class, above int64, usd float64) error {
	if !(usd >= 0 && usd <= maxRateUSD) {
		return fmt.Errorf("the rate for %s is %v, but must be from 0 to %d", classes[c].name, usd, maxRateUSD)
	}
	if card[c] == nil {
		card[c] = map[int64]float64{}
	}
	card[c][above] = usd
	return nil
}

// newPeriod works out each tier's rates, multiplied by factor.
func newPeriod(w window, card rateCard, factor float64, applied schema.AppliedPrice) period {
	p := period{window: w, card: card}
	if card == nil {
		return p
	}
	sizes := map[int64]bool{0: true}
	for _, tiers := range card {
		for above := range tiers {
			sizes[above] = true
		}
	}
	stated := map[class]float64{}
	for _, above := range slices.Sorted(maps.Keys(sizes)) {
		for c, tiers := range card {
			if usd, ok := tiers[above]; ok {
				stated[c] = usd * factor
			}
		}
		p.tariffs = append(p.tariffs, newTariff(above, stated, applied))
	}
	return p
}

func newTariff(above int64, stated map[class]float64, applied schema.AppliedPrice) tariff {
	t := tariff{above: above, applied: applied}
	t.applied.Rates = make(map[string]float64, len(stated))
	for c := range classCount {
		t.rates[c] = t.rates[classes[c].parent]
		if usd, ok := stated[c]; ok {
			t.rates[c] = rate(math.Round(usd * float64(schema.Dollar)))
			t.applied.Rates[classes[c].name] = schema.Money(t.rates[c]).USD()
		}
	}
	if above > 0 {
		t.applied.Note = joinNotes(applied.Note, fmt.Sprintf("above %d input tokens", above))
	}
	return t
}

func joinNotes(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + "; " + b
}

// parseInstant reads a date, which starts at midnight UTC, or an RFC 3339 time.
func parseInstant(text string) (int64, error) {
	t, err := time.Parse(time.DateOnly, text)
	if err != nil {
		t, err = time.Parse(time.RFC3339, text)
	}
	if err != nil {
		return 0, fmt.Errorf("%q is not a date like 2026-07-01 or a time like 2026-07-01T00:00:00-07:00", text)
	}
	// Sub saturates, so that the year 9999 means "for ever".
	return int64(t.Sub(time.Unix(0, 0))), nil
}
