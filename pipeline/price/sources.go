package price

import (
	_ "embed"
	"fmt"
	"os"

	"github.com/zeebo/xxh3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

//go:embed list.json
var embeddedList string

// Config says where prices come from.
type Config struct {
	File string `yaml:"file" help:"YAML file of your own prices: contract rates, discounts and private models."`
	List string `yaml:"list" help:"JSON price list in genai-prices' format, used in place of the built-in one."`
}

// DefaultConfig uses the built-in list alone.
func DefaultConfig() Config { return Config{} }

// Sources is everything that a Book is compiled from.
type Sources struct {
	// List is a JSON price list, and Own the user's YAML, which may be empty.
	List, Own []byte
}

// ReadSources reads the configured files. Compile checks them.
func ReadSources(cfg Config) (sources Sources, err error) {
	sources.List = []byte(embeddedList)
	if cfg.List != "" {
		if sources.List, err = os.ReadFile(cfg.List); err != nil {
			return Sources{}, fmt.Errorf("price list: %w", err)
		}
	}
	if cfg.File != "" {
		if sources.Own, err = os.ReadFile(cfg.File); err != nil {
			return Sources{}, fmt.Errorf("price file: %w", err)
		}
	}
	return sources, nil
}

// Digest is equal for equal sources.
func (s Sources) Digest() uint64 { return xxh3.HashSeed(s.Own, xxh3.Hash(s.List)) }

// decodeText returns UTF-8 without a byte order mark.
func decodeText(data []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // bad bytes are replaced, not refused
	return text
}
