package redact

import (
	"encoding/json"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

func newRedactor(t testing.TB, patterns ...Pattern) *Redactor {
	t.Helper()
	cfg := DefaultConfig()
	cfg.Patterns = patterns
	r, err := New(cfg, []byte("test key"))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

var markers = regexp.MustCompile(`\[([a-z_]+):(?:[0-9a-f]{16}|[0-9a-f]{4})\]`)

// withoutTags shows [email:…] as <email>.
func withoutTags(s string) string { return markers.ReplaceAllString(s, "<$1>") }

// The keys are put together here so that no secret scanner takes them for real.
const (
	random32 = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6"
	jwt      = "eyJhbGciOiJIUzI1NiJ9" + ".eyJzdWIiOiIxMjMifQ." + random32
	pemBegin = "-----BEGIN RSA " + "PRIVATE KEY-----"
	pemEnd   = "-----END RSA " + "PRIVATE KEY-----"
	pemLine  = "MIIEow+IBAAK/CAQEA" + random32
	pem      = pemBegin + "\n" + pemLine + "\n" + pemLine + "\nab==\n" + pemEnd
)

// secrets are recognised wherever they stand.
var secrets = map[string][]string{
	"key": {
		"sk-" + random32, "sk-proj-" + random32 + "_x-y", "sk-ant-api03-" + random32, "sk_live_" + random32, "ghp_" + random32,
		"github_pat_11" + random32, "xoxb-1234-5678-" + random32, "AKIA" + "IOSFODNN7EXAMPLE", "AIza" + "SyD" + random32,
		"hf_" + random32, "gsk_" + random32, "xai-" + random32, "glpat-" + random32, "whsec_" + random32 + "+/=",
		"SG." + random32 + "." + random32, "ya29." + random32 + random32, "r8_" + random32, "npm_" + random32,
	},
	"jwt":         {jwt},
	"private_key": {pem},
	"email": {
		"bob@x.com", "Nancy.Drew+news@mail.example.co.uk", "o'brien@example.ie", "josé@exämple.de", "4155550123@txt.example.net",
		"bob.415-555-0123@163.com", "bob%40example.com", "ted@x.io",
	},
	"phone": {
		"+1 415 555 0123", "+14155550123", "+1 (415) 555-0123", "(415) 555-0123", "415-555-0123", "415.555.0123", "415 555 0123",
		"1-800-555-0199", "+44 20 7946 0958", "+44 (0)20 7946 0958", "+33 6 12 34 56 78", "+49 30 901820", "020 7946 0958",
		"+91 98765 43210", "415\u2011555\u20110123", "+1.415.555.0123", "555-123-4567",
	},
	"card": {
		"4111111111111111", "4111 1111 1111 1111", "5555-5555-5555-4444", "378282246310005", "3782 822463 10005",
		"6011111111111117", "2223003122003222", "30569309025904", "4111\u00a01111\u00a01111\u00a01111",
	},
	"ssn":  {"078-05-1120", "123 45 6789"},
	"iban": {"DE89370400440532013000", "GB82 WEST 1234 5698 7654 32", "FR14 2004 1010 0505 0001 3M02 606", "NO9386011117947"},
}

// inContext pairs a text with its redaction.
var inContext = [][2]string{
	{"postgres://app:s3cr%40t@db.example.com:5432/x", "postgres://app:<password>@db.example.com:5432/x"},
	{"redis://:p@ss/@cache:6379", "redis://:<password>@ss/@cache:6379"},
	{"amqp://u:p@ss@mq.example.com/", "amqp://u:<password>@mq.example.com/"},
	{"mongodb+srv://u:ab/cd+e@c0.example.net", "mongodb+srv://u:<password>@c0.example.net"},
	{"http://host:8080/users/bob@x.com", "http://host:8080/users/<email>"},
	{"mailto:bob@x.com?cc=a%20ann%40x.com", "mailto:<email>?cc=a%20<email>"},
	{"Authorization: Bearer " + random32, "Authorization: Bearer <token>"},
	{"-H 'authorization: Basic dXNlcjpwYXNz' -v", "-H 'authorization: Basic <token>' -v"},
	{`{"Authorization":"Basic dXNlcjpwYXNz"}`, `{"Authorization":"Basic <token>"}`},
	{`{"Authorization":["Bearer abc"]}`, `{"Authorization":["Bearer <token>"]}`},
	{"sent Basic dXNlcjpwYXNzMQ== twice", "sent Basic <token> twice"},
	{"pay de89370400440532013000.", "pay <iban>."},
	{"gb82 west 1234 5698 7654 32 is mine", "<iban> is mine"},
	{"use bearer " + random32 + ".", "use bearer <token>."},
	{"Cookie: sid=abc; theme=dark\nHost: x", "Cookie: <token>\nHost: x"},
	{"Server=db;Pwd=hunter;User=sa", "Server=db;Pwd=<password>;User=sa"},
	{"DB_PASSWORD=hunter2 make", "DB_PASSWORD=<password> make"},
	{"password: changeme\nuser: x", "password: <password>\nuser: x"},
	{"My password is hunter2.", "My password is <password>."},
	{`{"password": "a \"b\" c\\", "n": 1}`, `{"password": "<password>", "n": 1}`},
	{`{"password":123456,"apiKey":"abcdef"}`, `{"password":"<password>","apiKey":"<key>"}`},
	{`{'client_secret': 'abc def', 'card': 4111111111111111}`, `{'client_secret': '<key>', 'card': "<card>"}`},
	{"/v1?token=" + random32 + "&api_key=abcdefgh&x=1", "/v1?token=<token>&api_key=<key>&x=1"},
	{"aws_secret_access_key = wJalrXUtnFEMI/K7MDENG/bPx", "aws_secret_access_key = <key>"},
	{`{"cards":[ 4111111111111111 ,5555555555554444]}`, `{"cards":[ "<card>" ,"<card>"]}`},
	{`{"note":"cards: 4111111111111111, 12/28"}`, `{"note":"cards: <card>, 12/28"}`},
	{`{"phone":4155550123,"ssn":"078051120"}`, `{"phone":"<phone>","ssn":"<ssn>"}`},
	{"my phone number is 555-0123, card no. 4222222222222", "my phone number is <phone>, card no. <card>"},
	{"4111 1111 1111 1111 12 28", "<card> 12 28"},
	{"+1 415 555 0123 24 hours", "<phone> 24 hours"},
	{pemBegin + "\n" + pemLine + "\n" + pemLine[:20], pemBegin + "\n<private_key>\n<private_key>"},
	{`["` + pemBegin + `","` + pemLine + `","` + pemEnd + `"]`, `["` + pemBegin + `","<private_key>","` + pemEnd + `"]`},
	{"请联系bob@x.com获取", "请联系<email>获取"},
	{"b'bob@x.com\\xa0ann@x.com'", "b'<email>\\xa0<email>'"},
}

var harmless = []string{
	"4bf92f3577b34da6a3ce929d0e0e4736", "550e8400-e29b-41d4-a716-446655440000", "41111111-1111-1111-1111-111111111111",
	"2027-01-02T08:54:51.123456789+01:00", "2027-01-02 08:54:51 +0100 2027", "01/02/2027", "01-02-2027 1030", "20270102085451",
	"1798880091", "1798880091123", "1798880091123456", "1798880091123456789", "v1.22.333", "1.0.0+20130313144700",
	"192.168.100.200", "10.200.100.1:8080", "2001:db8:85a3::8a2e:370:7334", "claude-sonnet-4@20250514", "pkg@1.2.3",
	"pkg@1.2.3-beta.rc", "@scope/pkg@latest", "logo@2x.png", "git@github.com:org/repo.git", "\n@app.route", "nginx@sha256:4111",
	"0.4111111111111111", "4111111111111111.5", "-4111111111111111", "4111111111111112", "1234567890123456", "1e+10", "+1234567.89",
	"+37.7749 -122.4194", "+37.7749 122.4194", "+12345678", "1,234,567,890", "1 234 567 890", "100 200 300 4000 500", "978-0-306-40615-7",
	"4006381333931", "order_id: 4111111111111111", "ORD-415-555-0123", "call_4111111111111111", "DE89370400440532013001",
	"sk-learn-compatible-estimators", "task-" + random32, "chatcmpl-" + random32, "toolu_01" + random32, "hf_hub_download_with_progress",
	"npm_config_registry_override_value_for_ci", "the bearer of bad news",
	"Basic Only", "basic authentication", "Basic JavaScript", "Basic dXNlcnBhc3Mx", "de89370400440532013001", "job-de89370400440532013000",
	"Bearer authentication", "eyJhbGciOiJIUzI1NiJ9",
	"Reset your password: click the link.", "The password is incorrect.", `{"password":{"type":"string"}}`, `{"password":null}`,
	`{"prompt":"Enter password: ","next":"x"}`, `{"required":["password","api_key"]}`, `{"max_tokens":12345678,"token":"Hello"}`,
	`{"next_page_token":"` + random32 + `"}`, `{"key":"` + random32 + `"}`, "api_key=os.environ['KEY']", "password=${DB_PASSWORD}",
	"def login(password: str):", "{'prompt': 'Password: ', 'n': 1}", "PWD=/home/app", `{"cookie":"chocolate chip"}`, `{"authorization":"approved"}`, "hotel 12345678",
	"-----BEGIN CERTIFICATE-----\n" + pemLine, "Keys start with " + pemBegin + " and go on.", "https://example.com:8443/a:b",
	"[card:4111] [key:4111111111111111] [password:ab12]", `{"phone_verified_at":1798880091}`,
}

func TestSecretsGo(t *testing.T) {
	r := newRedactor(t)
	for kind, values := range secrets {
		for _, secret := range values {
			for _, frame := range []string{"%", "see %.", "a\n%\tb", "(%)", "'%'", `"%"`, "x=%&y", "<%>", "é\u00a0%, ok"} {
				checkAtEveryDepth(t, r, strings.Replace(frame, "%", secret, 1), strings.Replace(frame, "%", "<"+kind+">", 1))
			}
		}
	}
	for _, c := range inContext {
		checkAtEveryDepth(t, r, c[0], c[1])
	}
}

func TestHarmlessTextStays(t *testing.T) {
	r := newRedactor(t)
	for _, text := range harmless {
		checkAtEveryDepth(t, r, text, withoutTags(text))
		if n := testing.AllocsPerRun(1, func() { r.Text(text) }); n != 0 {
			t.Errorf("%q allocates %v times", text, n)
		}
	}
}

// checkAtEveryDepth wraps the text in JSON up to three times, in both styles of escaping.
func checkAtEveryDepth(t *testing.T, r *Redactor, text, want string) {
	t.Helper()
	for _, wrap := range []func(string) string{wrapPlainly, wrapEagerly} {
		wrapped := text
		for depth := range 4 {
			got, changed := r.Text(wrapped)
			if again, _ := r.Text(got); again != got || changed != (got != wrapped) {
				t.Errorf("%s became %s (%v), then %s", wrapped, got, changed, again)
				return
			}
			if inner, ok := unwrap(got, depth); !ok || withoutTags(inner) != want {
				t.Errorf("%s became %s, want %s", wrapped, got, want)
				return
			}
			wrapped = wrap(wrapped)
		}
	}
}

func wrapPlainly(text string) string {
	data, _ := json.Marshal(map[string]string{"v": text})
	return string(data)
}

// wrapEagerly escapes as .NET and PHP do between them.
func wrapEagerly(text string) string {
	return strings.NewReplacer(`\\`, `\\`, `\"`, `\u0022`, "@", `\u0040`, "+", `\u002B`, "/", `\/`, "'", `\u0027`,
		"é", `\u00e9`, "\u00a0", `\u00a0`).Replace(wrapPlainly(text))
}

func unwrap(text string, depth int) (string, bool) {
	for range depth {
		var object map[string]string
		if json.Unmarshal([]byte(text), &object) != nil {
			return "", false
		}
		text = object["v"]
	}
	return text, true
}

func TestTags(t *testing.T) {
	r := newRedactor(t)
	redact := func(s string) string { out, _ := r.Text(s); return out }
	seen := map[string]bool{}
	for _, spellings := range [][]string{
		{"bob@x.com", "Bob@X.com", `bob\u0040x.com`, "bob%40x.com"},
		{"rob@x.com"},
		{"+1 415 555 0123", "(415) 555-0123", "415.555.0123"},
		{"4111111111111111", "4111-1111-1111-1111"},
	} {
		tag := redact(spellings[0])
		for _, spelling := range spellings {
			if got := redact(spelling); got != tag || seen[got] {
				t.Errorf("%s became %s, and %s became %s", spellings[0], tag, spelling, got)
			}
		}
		seen[tag] = true
	}
	if email, card := redact("bob@x.com"), redact("4111111111111111"); len(email) != len("[email:]")+16 || len(card) != len("[card:]")+4 {
		t.Errorf("got %s and %s", email, card)
	}
	other, _ := New(Config{Enabled: true, Key: "another"}, []byte("test key"))
	if got, _ := other.Text("bob@x.com"); seen[got] {
		t.Errorf("another key gives %s too", got)
	}
}

var ownPatterns = []Pattern{{"employee", `\bEMP-\d+`}, {"account", `\b\d{8}\b`}, {"badge", `badge (\S+)`}, {"memo", `MEMO.*`}}

func TestCustomPatterns(t *testing.T) {
	r := newRedactor(t, ownPatterns...)
	for _, c := range [][2]string{
		{"hi\nEMP-12 bob@x.com", "hi\n<employee> <email>"},
		{"[INFO] EMP-1", "[INFO] <employee>"},
		{`{"a":"badge x9","b":12345678,"c":[-0.12345678,1]}`, `{"a":"badge <badge>","b":"<account>","c":["<account>",1]}`},
		{"TEMP-12", "TEMP-12"},
	} {
		checkAtEveryDepth(t, r, c[0], c[1])
	}
	for _, bad := range []Pattern{{"x", "("}, {"x", "a*"}, {"Has Space", "a"}, {"", "a"}, {"x", `"a"`}} {
		if err := (Config{Patterns: []Pattern{bad}}).Validate(); err == nil {
			t.Errorf("%v was accepted", bad)
		}
	}
}

// checkInvariants holds for any text: redaction is idempotent, and JSON stays JSON at every depth.
func checkInvariants(t *testing.T, r *Redactor, text string) {
	t.Helper()
	for _, wrapped := range []string{text, wrapPlainly(text), wrapEagerly(wrapPlainly(text))} {
		got, _ := r.Text(wrapped)
		if again, changed := r.Text(got); changed {
			t.Fatalf("%q became %q, then %q", wrapped, got, again)
		}
		for depth := range 3 {
			before, _ := unwrap(wrapped, depth)
			after, _ := unwrap(got, depth)
			if (strings.HasPrefix(before, "{") || strings.HasPrefix(before, "[")) && json.Valid([]byte(before)) && !json.Valid([]byte(after)) {
				t.Fatalf("%s became %s, which is broken at depth %d", wrapped, got, depth)
			}
		}
	}
}

func fragments() []string {
	all := strings.Fields(`" ' \ \\ \n \u00 % %4 : = , [ ] { } @ + - . / :// 1 12345678 password token cookie Bearer phone MEMO badge EMP-1`)
	all = append(append(all, " ", "\n", pemBegin, pemEnd, pemLine), harmless...)
	for _, kind := range []string{"key", "jwt", "email", "phone", "card", "ssn", "iban"} {
		all = append(all, secrets[kind][0], secrets[kind][len(secrets[kind])-1])
	}
	return all
}

func TestInvariantsOnMixedFragments(t *testing.T) {
	random, parts := rand.New(rand.NewPCG(3, 4)), fragments()
	mix := func() (text string) {
		for range 1 + random.IntN(5) {
			text += parts[random.IntN([]int{34, len(parts)}[random.IntN(2)])]
		}
		return text
	}
	for _, r := range []*Redactor{newRedactor(t), newRedactor(t, ownPatterns...)} {
		for range 1500 {
			document, _ := json.Marshal([]any{mix(), map[string]any{mix(): mix(), "n": 4111111111111111}, map[string]int{mix(): 12345678}})
			checkInvariants(t, r, string(document))
			checkInvariants(t, r, mix())
		}
	}
}

func FuzzText(f *testing.F) {
	for _, c := range inContext {
		f.Add(c[0])
	}
	for _, text := range fragments() {
		f.Add(text)
	}
	plain, custom := newRedactor(f), newRedactor(f, ownPatterns...)
	f.Fuzz(func(t *testing.T, text string) {
		checkInvariants(t, plain, text)
		checkInvariants(t, custom, text)
	})
}

// Quadratic work on any of these would take longer than the test is allowed to run.
func TestRepetitiveInputIsLinear(t *testing.T) {
	r := newRedactor(t)
	for _, unit := range []string{
		"@", "a@", `\`, "1", "111 ", "+1", "eyJ-", "eyJ.", "sk-", "sk-a.", "SG.", "token=", "token=(", "password:[", "cookie: ", `key="`, "api_key='", `"token":"a `,
		"://a:", "bearer ", pemBegin, "AKIA", "DE89 ", "[", `\u0040`, " ", "4111111111111111,",
	} {
		t.Run(unit, func(t *testing.T) {
			got, _ := r.Text(strings.Repeat(unit, (1<<19)/len(unit)))
			if _, changed := r.Text(got); changed {
				t.Error("the text changed twice")
			}
		})
	}
}

func BenchmarkText(b *testing.B) {
	const prose = "The customer asked why the order had not arrived, and the agent looked at the tracking page before it " +
		"answered. It was held at a depot for 2 days; a replacement leaves tomorrow, with an apology.\n"
	const message = `{"role":"tool","parts":[{"type":"tool_call_response","id":"call_9f2Kq81LmZ","response":` +
		`"{\"order_id\":\"A-48213\",\"total\":129.95,\"placed_at\":\"2026-12-01T10:15:00Z\",\"status\":\"shipped\"}"}]},`
	for _, c := range [][2]string{
		{"prose", strings.Repeat(prose, 40)},
		{"json", strings.Repeat(message, 40)},
		{"vector", strings.Repeat("-0.012345678, 0.98765432, ", 300)},
		{"secrets", strings.Repeat(prose, 40) + "bob@x.com 4111111111111111"},
		{"short", "gpt-4o-mini"},
	} {
		b.Run(c[0], func(b *testing.B) {
			r := newRedactor(b)
			b.SetBytes(int64(len(c[1])))
			b.ReportAllocs()
			for b.Loop() {
				r.Text(c[1])
			}
		})
	}
}
