package redact

import (
	"testing"

	"spanledger/schema"
)

func TestAttr(t *testing.T) {
	type v = schema.Value
	str := schema.String
	r := newRedactor(t)
	for _, c := range []struct {
		key         string
		value, want v
	}{
		{"user.id", str("Bob@x.com"), str("<email>")},
		{"http.request.header.authorization", v{Type: schema.TypeArray, Text: `["Basic YTpi"]`}, v{Type: schema.TypeArray, Text: `["Basic <token>"]`}},
		{"http.request.header.x-api-key.0", str("abc"), str("<key>")},
		{"http.request.header.cookie", str("sid=1; a=2"), str("<token>")},
		{"db.password", str("correct horse"), str("<password>")},
		{"dbPassword", schema.Int(1234), str("<password>")},
		{"github_token", str(random32), str("<token>")},
		{"credentials.secret", v{Type: schema.TypeMap, Text: `{"a":"bob@x.com"}`}, v{Type: schema.TypeMap, Text: `{"<key>":null}`}},
		{"api_key", v{Type: schema.TypeArray, Text: `[1,2]`}, v{Type: schema.TypeArray, Text: `["<key>"]`}},
		{"payment.card_number", schema.Int(4111111111111111), str("<card>")},
		{"customer.phone", str("4155550123"), str("<phone>")},
		{"customer.ssn", schema.Int(178051120), str("<ssn>")},
		{"body", v{Type: schema.TypeBytes, Text: "\xff\x00bob@x.com"}, v{Type: schema.TypeBytes, Text: "\xff\x00<email>"}},
		{key: "bytes.sent", value: schema.Int(4111111111111111)},
		{key: "order.id", value: str("4111111111111111")},
		{key: "gen_ai.usage.input_tokens", value: str("1200")},
		{key: "gen_ai.request.max_tokens", value: schema.Int(1200)},
		{key: "gen_ai.token.type", value: str("input")},
		{key: "llm.token_count.prompt", value: schema.Int(1200)},
		{key: "gen_ai.server.time_to_first_token", value: str("0.123456789012345678")},
		{key: "has_password", value: schema.Bool(true)},
		{key: "api_key", value: str("")},
		{key: "cache.key", value: str(random32)},
	} {
		if c.want.Type == 0 {
			c.want = c.value
		}
		a := schema.Attr{Key: c.key, Value: c.value}
		keep := r.Attr(&a)
		again, got := a, a.Value
		r.Attr(&again)
		if got.Text = withoutTags(got.Text); !keep || got != c.want || again != a {
			t.Errorf("%s: %+v became %+v, then %+v", c.key, c.value, a.Value, again.Value)
		}
	}
	if !r.SecretKey("OPENAI_API_KEY") || !r.SecretKey("user.phone") || r.SecretKey("gen_ai.input.messages") {
		t.Error("SecretKey is wrong")
	}
	clean := schema.Attr{Key: "gen_ai.request.model", Value: str("claude-sonnet-4@20250514")}
	if n := testing.AllocsPerRun(10, func() { r.Attr(&clean) }); n != 0 {
		t.Errorf("a clean attribute allocates %v times", n)
	}
}

func TestDropsApplyEvenWhenDisabled(t *testing.T) {
	for enabled, want := range map[bool]string{true: "seen:<email>=<email>", false: "seen:ann@x.com=bob@x.com"} {
		r, err := New(Config{Enabled: enabled, DropAttributes: []string{"http.*.header.*", "host.name"}}, []byte("k"))
		if err != nil {
			t.Fatal(err)
		}
		origin := schema.Origin{Resource: []schema.Attr{
			{Key: "host.name"}, {Key: "seen:ann@x.com", Value: schema.String("bob@x.com")}, {Key: "http.request.header.a/b"},
		}}
		r.Origin(&origin)
		if kept := origin.Resource; len(kept) != 1 || withoutTags(kept[0].Key+"="+kept[0].Value.Text) != want {
			t.Errorf("enabled %v: kept %+v", enabled, kept)
		}
		if !r.Drops("host.name") || r.Drops("host.names") || r.Drops("host_name") {
			t.Error("a glob must match the whole key")
		}
	}
}

func BenchmarkAttr(b *testing.B) {
	r := newRedactor(b)
	a := schema.Attr{Key: "gen_ai.response.model", Value: schema.String("gpt-4o-mini-2024-07-18")}
	b.ReportAllocs()
	for b.Loop() {
		r.Attr(&a)
	}
}
