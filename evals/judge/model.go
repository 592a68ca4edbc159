package judge

import (
	"cmp"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"spanledger/internal/config"
)

// The values of Model.ResponseFormat.
const (
	formatSchema = "json_schema"
	formatObject = "json_object"
	formatText   = "text"
)

// Model is an OpenAI-compatible endpoint, and the limits that all its judges share.
type Model struct {
	Name     string            `yaml:"name" help:"What judges call it."`
	URL      string            `yaml:"url" secret:"true" help:"The API's base, such as http://127.0.0.1:8000/v1. There is no default."`
	Model    string            `yaml:"model" help:"The model to ask for."`
	APIKey   string            `yaml:"api_key" secret:"true" help:"Sent as a bearer token, if set."`
	Headers  map[string]string `yaml:"headers" secret:"true" help:"Further request headers."`
	Provider string            `yaml:"provider" help:"The provider whose prices apply, if the model's name does not tell."`

	ResponseFormat string `yaml:"response_format" help:"json_schema (the default), or json_object or text for a server without it."`
	Reasoning      bool   `yaml:"reasoning" help:"Send max_completion_tokens and no temperature, as reasoning models demand."`

	Concurrency     *int           `yaml:"concurrency" help:"The most requests at once (default 2)."`
	Timeout         *time.Duration `yaml:"timeout" help:"How long one request may take (default 2m)."`
	MaxInputBytes   *int           `yaml:"max_input_bytes" help:"The longest prompt; a longer run is shortened (default 48000)."`
	MaxOutputTokens *int           `yaml:"max_output_tokens" help:"The longest reply (default 400, or 4000 with reasoning)."`
	DailyUSD        *float64       `yaml:"daily_usd" help:"The most to spend in a UTC day (default 5)."`
	DailyTokens     *int64         `yaml:"daily_tokens" help:"The most tokens in a UTC day (default 2000000 for a model with no price, else no limit)."`
}

// WithDefaults fills in every limit but DailyTokens, whose default depends on the prices.
func (m Model) WithDefaults() Model {
	output := 400
	if m.Reasoning {
		output = 4000
	}
	m.URL, m.APIKey, m.ResponseFormat = strings.TrimSpace(m.URL), strings.TrimSpace(m.APIKey), cmp.Or(m.ResponseFormat, formatSchema)
	m.Concurrency, m.Timeout, m.DailyUSD = cmp.Or(m.Concurrency, new(2)), cmp.Or(m.Timeout, new(2*time.Minute)), cmp.Or(m.DailyUSD, new(5.0))
	m.MaxInputBytes, m.MaxOutputTokens = cmp.Or(m.MaxInputBytes, new(48_000)), cmp.Or(m.MaxOutputTokens, &output)
	return m
}

// Check finds the model's mistakes. Its messages never quote the address or a secret.
func (m Model) Check() (problems config.Problems) {
	m = m.WithDefaults()
	need := func(ok bool, key, message string) {
		if !ok {
			problems.Add(key, "%s", message)
		}
	}
	address, err := url.Parse(m.URL)
	need(err == nil && (address.Scheme == "http" || address.Scheme == "https") && address.Hostname() != "",
		"url", "must be an http:// or https:// address, such as http://127.0.0.1:8000/v1")
	need(strings.TrimSpace(m.Model) != "", "model", "name the model to ask for")
	need(httpguts.ValidHeaderFieldValue(m.APIKey), "api_key", "has a line break or a control character")
	for name, value := range m.Headers {
		need(httpguts.ValidHeaderFieldName(name) && httpguts.ValidHeaderFieldValue(value), "headers", "a name or a value is not valid in HTTP")
	}
	problems.OneOf("response_format", m.ResponseFormat, formatSchema, formatObject, formatText)
	need(*m.Concurrency >= 1 && *m.Concurrency <= 64, "concurrency", "must be from 1 to 64")
	need(*m.Timeout >= 100*time.Millisecond && *m.Timeout <= time.Hour, "timeout", "must be from 100ms to 1h")
	need(*m.MaxInputBytes >= 4000 && *m.MaxInputBytes <= 4_000_000, "max_input_bytes", "must be from 4000 to 4000000")
	need(*m.MaxOutputTokens >= 16 && *m.MaxOutputTokens <= 100_000, "max_output_tokens", "must be from 16 to 100000")
	need(*m.DailyUSD > 0 && *m.DailyUSD <= 1e6, "daily_usd", "must be above 0, and at most 1000000")
	need(m.DailyTokens == nil || *m.DailyTokens > 0, "daily_tokens", "must be above 0")
	return problems
}
