package price

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"spanledger/schema"
)

func compileOwn(own string) (*Book, error) {
	return Compile(Sources{List: []byte(embeddedList), Own: []byte(own)})
}

func TestOwnPrices(t *testing.T) {
	sources, err := ReadSources(Config{File: "testdata/prices.yaml"})
	if err != nil {
		t.Fatal(err)
	}
	windows := strings.ReplaceAll(string(sources.Own), "\n", "\r\n\r\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	for _, file := range []string{string(sources.Own), "\uFEFF---\r\n" + windows, utf16} {
		book, err := compileOwn(file)
		if err != nil {
			t.Fatal(err)
		}
		checkOwnPrices(t, book)
	}
}

func checkOwnPrices(t *testing.T, book *Book) {
	for _, c := range []struct {
		provider, model, time string
		input                 int64
		want                  float64
		source                schema.PriceSource
	}{
		{"openai.chat", "gpt-4o-2024-08-06", "2026-06-30", 1000, 0.002, schema.PriceOwn},
		{"litellm", "openai/gpt-4o", "2026-07-01", 1000, 0.0018, schema.PriceOwn},
		{"azure", "gpt-4o", "2026-07-01", 1000, 0.0025, schema.PriceList},
		{"openai", "gpt-4o-mini", "2026-07-01", 1000, 0.000135, schema.PriceOwn},
		{"openai", "grok-3", "2026-07-01", 1000, 0.003, schema.PriceList},
		{"vllm", "acme/House-7B", "2026-07-01", 1000, 0.00005, schema.PriceOwn},
		{"openai", "house-7b", "2026-07-01", 40_000, 0.004, schema.PriceOwn},
		{"openai", "house-free", "2026-07-01", 1000, 0, schema.PriceOwn},
		{"anthropic", "claude-sonnet-4-5", "2026-07-01", 1000, 0.002625, schema.PriceOwn},
		{"anthropic", "claude-sonnet-4-5", "2026-07-01", 300_000, 1.575, schema.PriceOwn},
		{"anthropic", "claude-sonnet-4-5", "2027-01-01", 1000, 0.003, schema.PriceList},
		{"openai", "Billing-Bot-Prod", "2026-07-01", 1000, 0.00015, schema.PriceList},
	} {
		call := Call{Provider: c.provider, Model: c.model, Time: at(t, c.time), Usage: schema.Usage{Input: c.input}}
		if got, p := book.Cost(call); p == nil || got != usd(c.want) || p.Source != c.source {
			t.Errorf("%+v: got %v at %+v", c, got.USD(), p)
		}
		call.Reported = new(schema.Dollar)
		if got, _ := book.Cost(call); (got == schema.Dollar) == (c.source == schema.PriceOwn) {
			t.Errorf("%+v with a reported cost: got %v", c, got.USD())
		}
	}
}

func TestEmptyPriceFiles(t *testing.T) {
	for _, file := range []string{"", "\n", "# nothing yet\n", "---\n", "models:\ndiscounts: []\n"} {
		if _, err := compileOwn(file); err != nil {
			t.Errorf("%q: %v", file, err)
		}
	}
}

func TestMistakesNameTheirLines(t *testing.T) {
	for file, wants := range map[string][]string{
		"modles: []":         {`line 1: unknown key "modles" (did you mean "models"?)`},
		"models:\n  a: b":    {"line 2: expected a list"},
		"\n\nmodels: [":      {"line 3"},
		"models:\n  - hello": {"line 2: expected keys"},
		"models:\n  -\n":     {"model is missing"},
		"aliases:\n  a: b":   {`line 2: "b" is not on the price list`},
		"models:\n  - model: a\n    input: 2,50\n    output: -1\n    from: 01/02/2026\n  - {model: b, input: 1}": {
			`line 3: "2,50" is not a number`, "line 4: the rate for output", `line 5: "01/02/2026" is not a date`, "line 6: output is missing",
		},
		"discounts:\n  - {provider: aws, percent: 150}\n  - {provider: bedrock, percent: 5%}\n  - {percent: 1}": {
			"line 2: percent is 150", "line 3: line 2 already has", "line 4: a discount needs",
		},
	} {
		_, err := compileOwn(file)
		for _, want := range wants {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q: got %v, want %q", file, err, want)
			}
		}
	}
}

func TestAPublishedListReplacesTheBuiltInOne(t *testing.T) {
	path := filepath.Join(t.TempDir(), "data.json")
	published := `[{"id": "openai", "name": "OpenAI", "extractors": [], "models": [{"id": "gpt-9", "description": "New.",
		"match": {"equals": "gpt-9"}, "prices": [{"prices": {"input_mtok": 1}},
		{"constraint": {"start_date": "2027-03-01"}, "prices": {"input_mtok": 2, "web_searches_kcount": 10}}]}]}]`
	if err := os.WriteFile(path, []byte(published), 0o600); err != nil {
		t.Fatal(err)
	}
	sources, err := ReadSources(Config{List: path})
	if err != nil {
		t.Fatal(err)
	}
	book, err := Compile(sources)
	if err != nil {
		t.Fatal(err)
	}
	got, p := book.Cost(Call{Provider: "openai", Model: "gpt-9", Time: at(t, "2027-03-01"), Usage: schema.Usage{Input: million}})
	if got != 2*schema.Dollar || p.Note != "from 2027-03-01" || p.Rates["input"] != 2 {
		t.Errorf("got %v at %+v", got, p)
	}
	if builtIn, _ := ReadSources(DefaultConfig()); builtIn.Digest() == sources.Digest() {
		t.Error("different lists have one digest")
	}
	for _, bad := range []string{"", "[]", "[null]", `{"gpt-4o": {}}`, strings.Replace(published, `": 1}`, `": -1}`, 1)} {
		if _, err := Compile(Sources{List: []byte(bad)}); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}
