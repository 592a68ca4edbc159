package schema

// Usage is a call's token counts. Input and Output are totals; every other count is a subset of one of them.
type Usage struct {
	Input      int64
	Output     int64
	CacheRead  int64 // of Input
	CacheWrite int64 // of Input
	Reasoning  int64 // of Output

	// These change a call's price, and are no measures.
	CacheWrite1h int64 // of CacheWrite
	InputAudio   int64 // of Input
	OutputAudio  int64 // of Output
}

// Money is billionths of a US dollar, so that sums are exact in any order.
type Money int64

// Dollar is one US dollar.
const Dollar Money = 1e9

// USD converts to dollars, for display only.
func (m Money) USD() float64 { return float64(m) / float64(Dollar) }

// PriceSource says where a call's cost came from.
type PriceSource string

// The sources of a cost, strongest first.
const (
	PriceOwn      PriceSource = "own"
	PriceReported PriceSource = "reported"
	PriceList     PriceSource = "list"
)

// AppliedPrice is the price that a call was charged at, with its tier, date and discount resolved.
// Values are shared between calls and never change, so a pointer may serve as a cache key.
type AppliedPrice struct {
	Source PriceSource `json:"source"`
	// Provider and Model name the entry that matched.
	Provider string `json:"provider,omitempty"`
	Model    string `json:"model,omitempty"`
	// Rates is US dollars per million tokens, by class: input, output, cache_read, cache_write and so on.
	Rates map[string]float64 `json:"usd_per_million_tokens,omitempty"`
	// Note names the tier, start date or discount that applied, if any.
	Note string `json:"note,omitempty"`
}
