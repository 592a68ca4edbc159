package config

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

type pattern struct {
	Name  string `yaml:"name" help:"Its name."`
	Regex string `yaml:"regex" help:"a|b."`
}

type kafka struct {
	Brokers  []string      `yaml:"brokers" help:"Brokers."`
	Password string        `yaml:"password"`
	Timeout  time.Duration `yaml:"timeout" help:"How long."`
	Retries  int           `yaml:"retries"`
	TLS      *struct {
		Enabled bool `yaml:"enabled"`
	} `yaml:"tls"`
}

type common struct {
	Level slog.Level `yaml:"level"`
}

type tree struct{ node ast.Node }

func (t *tree) UnmarshalYAML(node ast.Node) error { t.node = node; return nil }

type settings struct {
	common   `yaml:",inline"`
	Kafka    kafka             `yaml:"kafka"`
	Ratio    float64           `yaml:"ratio"`
	Patterns []pattern         `yaml:"patterns"`
	Names    map[string]string `yaml:"names"`
	Rules    tree              `yaml:"rules"`
}

func defaults() settings {
	return settings{Kafka: kafka{Brokers: []string{"a:1", "b:2"}, Timeout: 48 * time.Hour, Retries: 3}, Ratio: 0.5}
}

func load(t *testing.T, text string, environ ...string) (settings, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "c.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	s := defaults()
	return s, Load(path, &s, environ)
}

func mustLoad(t *testing.T, text string, environ ...string) settings {
	t.Helper()
	s, err := load(t, text, environ...)
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return s
}

const sample = `# café
level: warn
kafka:
  brokers: ${BROKERS}
  password: 007
  timeout: 1d12h
  retries: ${RETRIES:-1_000}

patterns:
  - &base {name: a, regex: '^\$\d+$|x${2}|$${HOME}'}
  - <<: *base
    name: b
names:
  key: |
    ${env:BROKERS}
`

func TestAFileGivesTheSameSettingsHoweverItIsSaved(t *testing.T) {
	const regex = `^\$\d+$|x${2}|${HOME}`
	want := settings{
		common:   common{slog.LevelWarn},
		Kafka:    kafka{Brokers: []string{"x:1", "y:2"}, Password: "007", Timeout: 36 * time.Hour, Retries: 1000},
		Ratio:    0.5,
		Patterns: []pattern{{"a", regex}, {"b", regex}},
		Names:    map[string]string{"key": "x:1, y:2\n"},
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	for _, text := range []string{sample, "\ufeff" + sample, strings.ReplaceAll(sample, "\n", "\r\n"), utf16, "\n---\n" + sample + "---\n"} {
		if got := mustLoad(t, text, "BROKERS=x:1, y:2"); !reflect.DeepEqual(got, want) {
			t.Errorf("%q\n got %+v\nwant %+v", text, got, want)
		}
	}
}

func TestWhatIsLeftBlankKeepsItsDefault(t *testing.T) {
	for _, text := range []string{"", "# nothing\n", "---\n", "kafka:\n  # retries: 9\nratio:\n", "kafka: {}"} {
		if got := mustLoad(t, text, "SPANLEDGER_KAFKA_RETRIES="); !reflect.DeepEqual(got, defaults()) {
			t.Errorf("%q gave %+v", text, got)
		}
	}
}

func TestVariablesOverrideTheFile(t *testing.T) {
	got := mustLoad(t, "kafka: {retries: 5, password: file}",
		"SPANLEDGER_KAFKA_RETRIES=7", "SPANLEDGER_KAFKA_BROKERS=c:3,d:4", "SPANLEDGER_KAFKA_TIMEOUT=7d", "SPANLEDGER_KAFKA_PASSWORD=${a=b}",
		"SPANLEDGER_KAFKA_TLS_ENABLED=true", "SPANLEDGER_LEVEL=debug", "SPANLEDGER_NAMES={a: b}", "SPANLEDGER_KAFKA_PORT=tcp://k8s")
	if !got.Kafka.TLS.Enabled {
		t.Error("TLS is off")
	}
	got.Kafka.TLS = nil
	want := settings{
		common: common{slog.LevelDebug}, Ratio: 0.5, Names: map[string]string{"a": "b"},
		Kafka: kafka{Brokers: []string{"c:3", "d:4"}, Password: "${a=b}", Timeout: 168 * time.Hour, Retries: 7},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

func TestMistakesNameTheirPlaceAndNoValue(t *testing.T) {
	laughs := "names:\n  a0: &a0 [x]\n"
	for i := range 40 {
		laughs += fmt.Sprintf("  a%d: &a%d [*a%d, *a%d]\n", i+1, i+1, i, i)
	}
	for _, c := range []struct{ text, env, want string }{
		{"ratio: 1\nkafka:\n  brokres: [hunter2]", "", `c.yaml:3: unknown key "kafka.brokres" (did you mean "brokers"?)`},
		{"patterns:\r\n- name: a\r\n\r\n  zzz: hunter2", "", `c.yaml:4: unknown key "patterns[0].zzz" (known here: name, regex)`},
		{"zzz: 1\nratio: hunter2", "", "c.yaml:2: ratio: expected a number"},
		{"kafka:\n  password: ${MISSING}", "", "c.yaml:2: environment variable MISSING is not set"},
		{"rules:\n  - {secret: \"${S}\"}", "S=", "c.yaml:2: secret: environment variable S is empty"},
		{"rules:\n  - secret: ${S}", "S= ", "c.yaml:2: secret: environment variable S is empty"},
		{"kafka:\n  timeout: ${S}", "S=hunter2", "c.yaml:2: kafka.timeout: expected a duration"},
		{"kafka:\n  timeout: 30", "", "expected a duration with a unit"},
		{"kafka:\n  retries: 1.5", "", "expected a whole number"},
		{"kafka:\n  password: \"hunter2\n", "", "c.yaml:2: "},
		{"kafka:\n  password: hunter2\n  password: hunter2", "", "c.yaml:3: "},
		{"kafka:\n  password: *hunter2", "", "c.yaml:2: this alias has no anchor"},
		{"kafka:\n  password: !hunter2 x", "", "c.yaml:2: a value that starts with ! needs quotes"},
		{"kafka:\n  password: [hunter2]", "", "c.yaml:2: kafka.password: expected a single value"},
		{"kafka:\n  password:hunter2", "", "c.yaml:2: kafka: expected lines of key: value"},
		{"kafka: {password=hunter2: }", "", "c.yaml:1: this is not a key"},
		{"patterns: {name: hunter2}", "", "patterns: expected a list"},
		{"ratio: 1\n---\nratio: 2", "", "c.yaml:3: a second YAML document"},
		{"kafka: {password: hunter2\xe9}", "", "not UTF-8"},
		{"kafka:\n  retries: 1\n  password:\u00a0hunter2", "", "line 3 has a tab or a no-break space"},
		{"kafka:\n\tpassword: hunter2", "", "line 2 has a tab"},
		{laughs, "", "aliases expand to over"},
		{strings.Repeat("#", maxFileBytes+1), "", "over the limit of 4 MiB"},
		{"", "SPANLEDGER_KAFKA_TLS_ENABLED=hunter2", "SPANLEDGER_KAFKA_TLS_ENABLED: expected true or false"},
		{"", "SPANLEDGER_KAFKA_PASWORD=hunter2", `(did you mean "SPANLEDGER_KAFKA_PASSWORD"?)`},
	} {
		_, err := load(t, c.text, c.env)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.60q %s: got %v, want %s", c.text, c.env, err, c.want)
		}
	}
}

func TestAFieldThatReadsItsOwnTreeKeepsLinesAndSeesVariables(t *testing.T) {
	got := mustLoad(t, "names: &n {a: b}\nrules:\n  - {secret: \"${S}\"}\n  - *n\n", "S=x: y")
	var rules []map[string]string
	if err := yaml.NodeToValue(got.Rules.node, &rules); err != nil {
		t.Fatal(err)
	}
	if want := []map[string]string{{"secret": "x: y"}, {"a": "b"}}; !reflect.DeepEqual(rules, want) {
		t.Errorf("rules are %v", rules)
	}
	if line := items(got.Rules.node)[0].GetToken().Position.Line; line != 3 {
		t.Errorf("the first rule is on line %d", line)
	}
}

func TestAnyVariableArrivesUnchanged(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		value := rapid.StringOf(rapid.RuneFrom([]rune("a1 \n:#'\"${}[]*&!\\=é"))).Draw(r, "value")
		if got := mustLoad(t, "kafka:\n  password: ${P}", "P="+value).Kafka.Password; got != value {
			r.Fatalf("got %q", got)
		}
	})
}

func TestReference(t *testing.T) {
	table := Reference(defaults())
	for _, row := range []string{
		"| `level` | `SPANLEDGER_LEVEL` | `INFO` |  |",
		"| `kafka.brokers` | `SPANLEDGER_KAFKA_BROKERS` | `a:1, b:2` | Brokers. |",
		"| `kafka.timeout` | `SPANLEDGER_KAFKA_TIMEOUT` | `2d` | How long. |",
		"| `kafka.tls.enabled` | `SPANLEDGER_KAFKA_TLS_ENABLED` | `false` |  |",
		"| `patterns[].regex` |  |  | a\\|b. |",
	} {
		if !strings.Contains(table, row+"\n") {
			t.Errorf("no row %s in\n%s", row, table)
		}
	}
}
