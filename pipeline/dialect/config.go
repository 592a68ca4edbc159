package dialect

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"spanledger/schema"
)

// Config teaches the interpreter a team's own conventions.
type Config struct {
	Attributes map[string]string `yaml:"attributes" help:"Your own attribute names, each mapped to the field or the known attribute that it stands for."`
	Kinds      map[string]string `yaml:"kinds" help:"Your own span names, or values of a kind attribute, each mapped to a kind of span."`
	// CacheOutsideInput is for senders whose numbers cannot show it.
	CacheOutsideInput []string `yaml:"cache_outside_input" help:"Instrumentation scopes whose input token count leaves out cache reads and writes."`

	// KeepExplanations lets scores keep their explanations, which may quote content. It is no setting: whoever
	// knows that content may be stored turns it on.
	KeepExplanations bool `yaml:"-"`
}

// DefaultConfig reads the built-in dialects alone.
func DefaultConfig() Config { return Config{} }

// Validate reports the first mistake in the settings.
func (c Config) Validate() error {
	_, err := newVocabulary(c)
	return err
}

// configure puts a team's names above the built-in ones.
func (v *vocabulary) configure(cfg Config) error {
	fields, builtIn := configurableFields(), maps.Clone(v.keys)
	for _, key := range slices.Sorted(maps.Keys(cfg.Attributes)) {
		target := strings.TrimSpace(cfg.Attributes[key])
		meaning, ok := fields[target]
		if !ok {
			known, isKey := builtIn[target]
			if meaning = known.field; !isKey || meaning.isListed() {
				return fmt.Errorf("attributes: %q is mapped to %q, which is neither a known attribute nor one of %s",
					key, target, strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
			}
		}
		v.keys[strings.TrimSpace(key)] = rule{field: meaning, rank: configuredRank, content: meaning.isContent()}
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Kinds)) {
		kind := slices.Index(schema.KindNames, strings.ToLower(strings.TrimSpace(cfg.Kinds[name])))
		if kind < 0 {
			return fmt.Errorf("kinds: %q is mapped to %q, which is not one of %s",
				name, cfg.Kinds[name], strings.Join(schema.KindNames, ", "))
		}
		if name = strings.TrimSpace(name); name == "" || len(name) > maxWordBytes {
			return fmt.Errorf("kinds: %q must be 1 to %d bytes long", name, maxWordBytes)
		}
		v.kinds[fold(name)] = schema.Kind(kind)
		v.ownNames[fold(name)] = schema.Kind(kind)
	}
	return nil
}
