package redact

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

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
func (c Config) Validate() error {
	_, err := c.compilePatterns()
	return err
}

func (c Config) compilePatterns() ([]pattern, error) {
	var patterns []pattern
	var mistakes []error
	for i, p := range c.Patterns {
		regex, err := regexp.Compile(p.Regex)
		switch {
		case !isKindName(p.Name):
			err = fmt.Errorf("its name must be 1 to %d lowercase letters, digits or underscores, starting with a letter", maxKindName)
		case strings.Contains(p.Regex, `"`):
			err = errors.New(`a regex sees double quotes as white space: write \s or \W for one, and \S for [^"]`)
		case err == nil && regex.MatchString(""):
			err = errors.New("its regex matches empty text")
		}
		if err != nil {
			mistakes = append(mistakes, fmt.Errorf("redaction pattern %d (%q): %w", i+1, p.Name, err))
		}
		patterns = append(patterns, pattern{&kind{name: p.Name, digits: longTag}, regex})
	}
	return patterns, errors.Join(mistakes...)
}

// compileDrops returns nil when nothing is dropped.
func (c Config) compileDrops() (*regexp.Regexp, error) {
	if len(c.DropAttributes) == 0 {
		return nil, nil
	}
	globs := make([]string, len(c.DropAttributes))
	for i, glob := range c.DropAttributes {
		globs[i] = strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(glob)), `\*`, ".*")
	}
	return regexp.Compile("(?is)^(?:" + strings.Join(globs, "|") + ")$")
}
