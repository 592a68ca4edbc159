package price

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"
	"unsafe"

	"spanledger/schema"
)

func at(t testing.TB, text string) int64 {
	t.Helper()
	ns, err := parseInstant(text)
	if err != nil {
		t.Fatal(err)
	}
	return ns
}

func usd(dollars float64) schema.Money { return schema.Money(math.Round(dollars * 1e9)) }

func TestNamesFindTheirEntries(t *testing.T) {
	const sonnet = "anthropic claude-sonnet-4-5"
	const regional = "aws regional.anthropic.claude-sonnet-4-5-20250929-v1:0"
	const bedrock = "anthropic.claude-sonnet-4-5-20250929-v1:0"
	book := Default()
	for _, c := range []struct{ provider, model, want string }{
		{"openai.chat", " GPT-4o-2024-08-06", "openai gpt-4o"},
		{"openai", "gpt-4o-2024-05-13", "openai gpt-4o-2024-05-13"},
		{"azure.ai.openai", "gpt-4o-mini-2024-07-18", "openai gpt-4o-mini"},
		{"az.ai.openai", "gpt-4o-mini-2024-07-18.ft-0e208cf33a", "openai gpt-4o-mini-2024-07-18.ft-"},
		{"openai", "ft:gpt-4o-mini-2024-07-18:org:triage:Zk41", "openai ft:gpt-4o-mini"},
		{"", "ft:gpt-4o-2024-08-06:org::Zk41", "openai ft:gpt-4o"},
		{"langchain", "text-embedding-3-small", "openai text-embedding-3-small"},
		{"litellm", "openai/gpt-4o", "openai gpt-4o"},
		{"openai", "openrouter/openai/gpt-4o", "openrouter openai/gpt-4o"},
		{"example-gateway", "team/fast/gpt-5-mini", "openai gpt-5-mini"},
		{"multimodal-agent", "gpt-5-mini", "openai gpt-5-mini"},
		{"openai", "deepseek-chat", "deepseek deepseek-chat"},
		{"openai", "claude-sonnet-4-5", sonnet},
		{"anthropic.messages", "claude-sonnet-4-5-20250929", sonnet},
		{"strands-agents", "claude-sonnet-4-5[1m]", sonnet},
		{"openrouter", "anthropic/claude-sonnet-4-5", sonnet},
		{"AWS", "claude-sonnet-4-5", sonnet},
		{"aws.bedrock", "global." + bedrock, "aws global." + bedrock},
		{"anthropic", "us." + bedrock, regional},
		{"strands-agents", "ca." + bedrock, regional},
		{"", "bedrock/converse/eu." + bedrock, regional},
		{"", "arn:aws:bedrock:us-east-1:123456789012:inference-profile/us." + bedrock, regional},
		{"AWS", "nova-pro-v1:0", "aws amazon.nova-pro-v1:0"},
		{"amazon-bedrock", "us.amazon.nova-pro-v1:0:300k", "aws amazon.nova-pro-v1:0"},
		{"gcp.vertex_ai", "claude-sonnet-4@20250514", "google claude-4-sonnet"},
		{"vertex_ai", "claude-3-5-sonnet-v2@20241022", "google claude-3-5-sonnet"},
		{"gcp.gen_ai", "models/gemini-2.5-flash", "google gemini-2.5-flash"},
		{"", "projects/p/locations/l/publishers/google/models/gemini-2.0-flash-001", "google gemini-2.0-flash"},
		{"google.generative-ai", "gemini-2.5-pro-preview-05-06", "google gemini-2.5-pro"},
		{"google", "gemini-2.5-pro-preview-tts", "google gemini-2.5-pro-tts"},
		{"gcp.vertex.agent", "openai/gpt-4o", "openai gpt-4o"},
		{"mistral_ai", "mistral-large-latest", "mistral mistral-large"},

		{"openai", "house-triage-7b", ""},
		{"openai", "house-moderation-7b", ""},
		{"openai", "gpt-4o-mini-distilled", ""},
		{"openai", "gpt-5-nano-acme", ""},
		{"openai", "ft:gpt-5-mini:org::x", ""},
		{"anthropic", "claude-sonnet-4-55", ""},
		{"anthropic", "claude-sonnet-5-9", ""},
		{"azure", "my-o4-mini", ""},
		{"google", "gemini-1.5-flash-8b", ""},
		{"", "deepseek-r1-distill-qwen-7b", ""},
		{"ollama", "deepseek-r1", ""},
		{"openai", "ollama/gpt-oss-20b", ""},
		{"groq", "gpt-4o", ""},
		{"aws.bedrock", "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/a1b2c3", ""},
		{"openai", "whisper-1", ""},
		{"openai", "", ""},
		{"openai", strings.Repeat("a/", 1<<20) + "gpt-4o", ""},
	} {
		got := ""
		if _, p := book.Cost(Call{Provider: c.provider, Model: c.model, Time: at(t, "2026-12-01")}); p != nil {
			got = p.Provider + " " + p.Model
		}
		if got != c.want {
			t.Errorf("%s, %.100s: priced as %q, want %q", c.provider, c.model, got, c.want)
		}
	}
}

func TestTheLookalikeGuardKeepsEveryListedID(t *testing.T) {
	for _, p := range Default().list.Providers {
		for _, e := range p.Entries {
			if id := fold(e.ID); e.Rule.matches(id, anyPart) && p.find(id) == nil {
				t.Errorf("%s %s is not found", p.ID, id)
			}
		}
	}
}

func TestListCosts(t *testing.T) {
	type u = schema.Usage
	book := Default()
	for _, c := range []struct {
		model, time string
		usage       u
		want        float64
	}{
		{"gpt-4o-mini", "2026-12-01", u{Input: 4400, Output: 300}, 0.00084},
		{"gpt-5-mini", "2026-12-01", u{Input: 2000, CacheRead: 1000, Output: 500, Reasoning: 400}, 0.001275},
		{"gpt-4o", "2026-12-01", u{Input: 1000, CacheWrite: 1000}, 0.0025},
		{"text-embedding-3-small", "2026-12-01", u{Input: 7}, 0.00000014},
		{"global.anthropic.claude-sonnet-4-5-20250929-v1:0", "2026-12-01", u{Input: 2600, Output: 340}, 0.0129},
		{"claude-sonnet-4-5", "2026-12-01", u{Input: 200_000, Output: 800}, 0.612},
		{"claude-sonnet-4-5", "2026-12-01", u{Input: 230_000, CacheRead: 180_000, CacheWrite: 20_000, Output: 1000}, 0.4605},
		{"claude-sonnet-4-5", "2026-12-01", u{Input: 3000, CacheWrite: 3000, CacheWrite1h: 1000}, 0.0135},
		{"gemini-2.5-flash", "2026-12-01", u{Input: 2000, InputAudio: 1000}, 0.0013},
		{"gemini-2.5-flash", "2026-12-01", u{Input: 2000, InputAudio: 2000, CacheRead: 1000}, 0.0011},
		{"gpt-audio", "2026-12-01", u{Output: 2000, OutputAudio: 1000}, 0.074},
		{"sonar", "2026-12-01", u{Input: 1000}, 0.013},
		{"o3", "2025-06-09T23:59:59Z", u{Input: 1000}, 0.01},
		{"o3", "2025-06-10", u{Input: 1000}, 0.002},
		{"deepseek-chat", "2025-06-10T00:30:00Z", u{Input: 1000}, 0.00027},
		{"deepseek-chat", "2025-06-10T16:30:00Z", u{Input: 1000}, 0.000135},
		{"gpt-4o", "2026-12-01", u{Input: -5, Output: -5, CacheRead: -5}, 0},
		{"gpt-4o", "2026-12-01", u{Input: math.MaxInt64, Output: math.MaxInt64, CacheRead: math.MaxInt64}, MaxCost.USD()},
	} {
		got, p := book.Cost(Call{Model: c.model, Time: at(t, c.time), Usage: c.usage})
		if p == nil || got != usd(c.want) {
			t.Errorf("%s %+v: got %v at %+v, want %v", c.model, c.usage, got.USD(), p, c.want)
		}
	}
}

func TestReportedCostBeatsTheListEvenAtZero(t *testing.T) {
	book := Default()
	for _, model := range []string{"gpt-4o", "gateway/auto"} {
		got, p := book.Cost(Call{Model: model, Usage: schema.Usage{Input: 1000}, Reported: new(schema.Money)})
		if got != 0 || p == nil || p.Source != schema.PriceReported {
			t.Errorf("%s: got %v at %+v", model, got, p)
		}
	}
}

func TestCostEqualsExactArithmetic(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		var price tariff
		sum := big.NewInt(million / 2)
		var n [cacheWrite + 1]int64
		for c := range n {
			n[c] = random.Int64N(1 << random.IntN(50))
			price.rates[c] = rate(random.Int64N(1 << random.IntN(50)))
			sum.Add(sum, new(big.Int).Mul(big.NewInt(n[c]), big.NewInt(int64(price.rates[c]))))
		}
		want := MaxCost
		if sum.Div(sum, big.NewInt(million)).Cmp(big.NewInt(int64(MaxCost))) < 0 {
			want = schema.Money(sum.Int64())
		}
		u := schema.Usage{Input: n[input] + n[cacheRead] + n[cacheWrite], Output: n[output], CacheRead: n[cacheRead], CacheWrite: n[cacheWrite]}
		if got := price.cost(&u); got != want {
			t.Fatalf("%+v at %v: got %d, want %d", u, price.rates, got, want)
		}
	}
}

func TestWindowAcrossMidnight(t *testing.T) {
	w := always()
	w.opens, w.closes = int64(22*time.Hour), int64(2*time.Hour)
	for clock, want := range map[string]bool{"21:59": false, "22:00": true, "01:59": true, "02:00": false} {
		if got := w.holds(at(t, "2026-01-01T"+clock+":00Z")); got != want {
			t.Errorf("%s: got %v", clock, got)
		}
	}
}

func TestCacheUnderChurnAndBorrowedNames(t *testing.T) {
	book := Default()
	buffer := []byte("gpt-4o")
	_, want := book.Cost(Call{Model: unsafe.String(&buffer[0], len(buffer))})
	copy(buffer, "secret")
	var group sync.WaitGroup
	for g := range 4 {
		group.Go(func() {
			for i := range cacheSets * cacheWays / 2 {
				_, unknown := book.Cost(Call{Provider: "groq", Model: fmt.Sprint("m", g, "-", i)})
				if _, got := book.Cost(Call{Model: "gpt-4o"}); got != want || unknown != nil {
					t.Errorf("got %v and %v", got, unknown)
					return
				}
			}
		})
	}
	group.Wait()
	if n := testing.AllocsPerRun(100, func() { book.Cost(Call{Model: "gpt-4o"}) }); n != 0 {
		t.Errorf("a hit allocates %v times", n)
	}
}

func TestCanonicalProvider(t *testing.T) {
	for name, want := range map[string]string{
		"OpenAI.responses": "openai", "azure.ai.inference": "azure", "aws.bedrock": "aws", "gcp.vertex_ai": "google",
		"x_ai": "x-ai", "mistral_ai": "mistral", "My.Gateway": "my.gateway", "": "",
	} {
		if got := CanonicalProvider(name); got != want {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
}

func BenchmarkCost(b *testing.B) {
	book := Default()
	call := Call{Provider: "anthropic", Model: "claude-sonnet-4-5-20250929", Usage: schema.Usage{Input: 4000, CacheRead: 3000, Output: 200}}
	b.ReportAllocs()
	for b.Loop() {
		book.Cost(call)
	}
}
