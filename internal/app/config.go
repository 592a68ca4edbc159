// Package app wires the packages into the processes that the three commands run.
package app

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"spanledger/alerts"
	"spanledger/api"
	"spanledger/evals/online"
	"spanledger/internal/access"
	"spanledger/internal/config"
	"spanledger/internal/database"
	"spanledger/internal/tlsconfig"
	"spanledger/pipeline"
	"spanledger/pipeline/dialect"
	"spanledger/pipeline/kafka"
	"spanledger/pipeline/price"
	"spanledger/pipeline/receiver"
	"spanledger/pipeline/redact"
	"spanledger/query"
	"spanledger/retention"
	"spanledger/store"
)

// Config is every setting. All three commands read the same file.
type Config struct {
	Data       string             `yaml:"data" help:"Directory of the embedded ClickHouse. By default spanledger under $XDG_DATA_HOME, or under ~/.local/share."`
	ClickHouse database.Config    `yaml:"clickhouse" help:"Your own ClickHouse."`
	Kafka      kafka.Config       `yaml:"kafka" help:"Your Kafka."`
	OTLP       receiver.Config    `yaml:"otlp" help:"The OTLP receiver."`
	Ingester   IngesterConfig     `yaml:"ingester" help:"The ingester process."`
	Pipeline   pipeline.Config    `yaml:"pipeline" help:"Batching."`
	Rollups    store.RollupConfig `yaml:"rollups" help:"Hourly rollups."`
	Dialects   dialect.Config     `yaml:"dialects" help:"Your own attribute names."`
	Redaction  redact.Config      `yaml:"redaction" help:"What is taken out before anything is stored."`
	Prices     price.Config       `yaml:"prices" help:"Your own prices."`
	API        api.Config         `yaml:"api" help:"The REST API."`
	Access     access.Config      `yaml:"access" help:"When API keys are needed."`
	Query      query.Config       `yaml:"query" help:"Limits on queries."`
	Alerts     alerts.Config      `yaml:"alerts" help:"Alert rules and receivers."`
	Evaluators online.Config      `yaml:"evaluators" help:"Rules and judges that score finished traces."`
	Retention  retention.Config   `yaml:"retention" help:"What is deleted, and when."`
	Log        LogConfig          `yaml:"log" help:"The service's own log, on standard error."`

	// Path is the file that the settings came from, if any.
	Path string `yaml:"-"`
}

// IngesterConfig is for the ingester as a process of its own.
type IngesterConfig struct {
	Listen string           `yaml:"listen" help:"Address of the ingester's /healthz, /readyz and /metrics."`
	TLS    tlsconfig.Server `yaml:"tls" help:"TLS for that address."`
}

// LogConfig says what is logged, and how.
type LogConfig struct {
	Level  string `yaml:"level" help:"debug, info, warn or error."`
	Format string `yaml:"format" help:"text or json."`
}

// DefaultConfig is what holds where no file, variable or flag says otherwise.
func DefaultConfig() Config {
	return Config{
		Kafka: kafka.DefaultConfig(), OTLP: receiver.DefaultConfig(), Ingester: IngesterConfig{Listen: "127.0.0.1:8081"},
		Pipeline: pipeline.DefaultConfig(), Dialects: dialect.DefaultConfig(), Redaction: redact.DefaultConfig(),
		Prices: price.DefaultConfig(), API: api.DefaultConfig(), Query: query.DefaultConfig(),
		Retention: retention.DefaultConfig(), Evaluators: online.DefaultConfig(),
		Rollups: store.DefaultRollupConfig(), Alerts: alerts.DefaultConfig(), Log: LogConfig{Level: "info", Format: "text"},
	}
}

// LoadConfig reads the file, if one is named, and then the environment. The data directory and the price files
// that it names are relative to it.
func LoadConfig(path string) (Config, error) {
	c := DefaultConfig()
	c.Path = path
	if err := config.Load(path, &c, os.Environ()); err != nil {
		return c, err
	}
	for variable, file := range map[string]*string{"DATA": &c.Data, "PRICES_FILE": &c.Prices.File, "PRICES_LIST": &c.Prices.List} {
		if *file != "" && !filepath.IsAbs(*file) && os.Getenv("SPANLEDGER_"+variable) == "" {
			*file = filepath.Join(filepath.Dir(path), *file)
		}
	}
	return c, nil
}

// Validate reports every section's mistakes.
func (c Config) Validate() error {
	_, logErr := c.Log.logger()
	_, evaluatorsErr := c.Evaluators.Check(c.Path)
	return errors.Join(c.ClickHouse.Validate(), c.Kafka.Validate(), c.OTLP.Validate(), c.Pipeline.Validate(), c.Dialects.Validate(),
		c.Redaction.Validate(), c.API.Validate(), c.Query.Validate(), c.Rollups.Validate(), c.Retention.Validate(),
		c.Alerts.Check(c.Path), evaluatorsErr, logErr)
}

// DataDir is the directory of the embedded ClickHouse.
func (c Config) DataDir() (string, error) {
	if c.Data != "" {
		return filepath.Abs(c.Data)
	}
	if base := os.Getenv("XDG_DATA_HOME"); base != "" {
		return filepath.Join(base, "spanledger"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("name a data directory with --data: %w", err)
	}
	return filepath.Join(home, ".local", "share", "spanledger"), nil
}

func (c LogConfig) logger() (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(c.Level)) != nil {
		return nil, fmt.Errorf("log.level is %q, not debug, info, warn or error", c.Level)
	}
	options := &slog.HandlerOptions{Level: level}
	switch c.Format {
	case "text":
		return slog.New(slog.NewTextHandler(os.Stderr, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(os.Stderr, options)), nil
	default:
		return nil, fmt.Errorf("log.format is %q, not text or json", c.Format)
	}
}
