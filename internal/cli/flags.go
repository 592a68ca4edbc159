package cli

import (
	"cmp"

	"spanledger/internal/app"
)

// Flags win over SPANLEDGER_* variables, which win over the file.

// ConfigFlags is for every command that reads the settings.
type ConfigFlags struct {
	Config     string `help:"YAML settings file." placeholder:"FILE" env:"SPANLEDGER_CONFIG"`
	ClickHouse string `name:"clickhouse" help:"Your own ClickHouse: clickhouse://user:password@host:9000/database." placeholder:"DSN"`
}

type overrider interface{ override(*app.Config) }

func (f ConfigFlags) load(flags ...overrider) (app.Config, error) {
	config, err := app.LoadConfig(f.Config)
	if err != nil {
		return config, err
	}
	config.ClickHouse.DSN = cmp.Or(f.ClickHouse, config.ClickHouse.DSN)
	for _, flag := range flags {
		flag.override(&config)
	}
	return config, config.Validate()
}

// DataFlags is for commands that can use the embedded ClickHouse.
type DataFlags struct {
	Data string `help:"Directory of the embedded ClickHouse (default ~/.local/share/spanledger)." placeholder:"DIR"`
}

func (f DataFlags) override(config *app.Config) { config.Data = cmp.Or(f.Data, config.Data) }

// KafkaFlags is for commands that reach Kafka.
type KafkaFlags struct {
	Kafka []string `help:"Kafka brokers, as host:port with commas between." placeholder:"BROKERS"`
	Topic string   `help:"Kafka topic of OTLP spans (default otlp_spans)." placeholder:"NAME"`
}

func (f KafkaFlags) override(config *app.Config) {
	if len(f.Kafka) > 0 {
		config.Kafka.Brokers = f.Kafka
	}
	config.Kafka.Topic = cmp.Or(f.Topic, config.Kafka.Topic)
}

// OTLPFlags is for commands that receive OTLP.
type OTLPFlags struct {
	OTLPHTTP *string `name:"otlp-http" help:"Address for OTLP over HTTP (default 127.0.0.1:4318); empty turns it off." placeholder:"ADDR"`
	OTLPGRPC *string `name:"otlp-grpc" help:"Address for OTLP over gRPC (default 127.0.0.1:4317); empty turns it off." placeholder:"ADDR"`
}

func (f OTLPFlags) override(config *app.Config) {
	config.OTLP.HTTP = *cmp.Or(f.OTLPHTTP, &config.OTLP.HTTP)
	config.OTLP.GRPC = *cmp.Or(f.OTLPGRPC, &config.OTLP.GRPC)
}

// APIFlags is for commands that serve the API.
type APIFlags struct {
	HTTP string `help:"Address of the API (default 127.0.0.1:8080)." placeholder:"ADDR"`
}

func (f APIFlags) override(config *app.Config) { config.API.Listen = cmp.Or(f.HTTP, config.API.Listen) }
