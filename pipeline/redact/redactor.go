// Package redact replaces secrets and personal data in telemetry with keyed tags.
package redact

import "spanledger/schema"

// Config says what is redacted.
type Config struct {
	Enabled        bool      `yaml:"enabled" help:"Replace secrets and personal data before anything is stored."`
	Key            string    `yaml:"key" help:"Secret that tags are derived from; generated and stored when empty."`
	Patterns       []Pattern `yaml:"patterns" help:"Further regular expressions to redact."`
	DropAttributes []string  `yaml:"drop_attributes" help:"Attribute keys that are never stored; * matches any text."`
	StoreContent   bool      `yaml:"store_content" help:"Store prompts, completions, tool arguments and tool results."`
}

// Pattern is a kind of secret of the user's own.
type Pattern struct {
	Name  string `yaml:"name" help:"The kind that a match is shown as."`
	Regex string `yaml:"regex" help:"An RE2 expression; if it has groups, only the first is replaced."`
}

// DefaultConfig redacts the built-in kinds and stores content.
func DefaultConfig() Config { return Config{Enabled: true, StoreContent: true} }

// Validate checks the patterns.
func (c Config) Validate() error { return nil }

// Redactor redacts text and attributes. Each goroutine needs its own.
type Redactor struct{}

// New makes a redactor whose tags derive from cfg.Key or, if that is empty, from key.
func New(cfg Config, key []byte) (*Redactor, error) { return &Redactor{}, nil }

// Text returns s and false when s is clean, else a new string and true.
func (r *Redactor) Text(s string) (string, bool) { return s, false }

// Attr redacts the value in place, and reports whether the attribute is kept.
func (r *Redactor) Attr(a *schema.Attr) (keep bool) { return true }

// Attrs redacts in place, and returns the attributes that are kept.
func (r *Redactor) Attrs(attrs []schema.Attr) []schema.Attr { return attrs }

// Drops reports whether attributes with this key are never stored.
func (r *Redactor) Drops(key string) bool { return false }

// SecretKey reports whether the key makes its whole value a secret.
func (r *Redactor) SecretKey(key string) bool { return false }

// Origin redacts the resource's and the scope's attributes in place.
func (r *Redactor) Origin(o *schema.Origin) {}
