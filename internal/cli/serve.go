package cli

import (
	"cmp"
	"context"
	"io"

	"spanledger/internal/app"
)

// UpCmd is `spanledger up`.
type UpCmd struct {
	DataFlags
	APIFlags
	OTLPFlags
	KafkaFlags
	ConfigFlags
	Demo bool `help:"Load a week of made-up agents into the project \"demo\", and keep them running."`
}

// Run serves until it is interrupted.
func (c *UpCmd) Run(ctx context.Context, out io.Writer) error {
	config, err := c.load(c.DataFlags, c.APIFlags, c.OTLPFlags, c.KafkaFlags)
	if err != nil {
		return err
	}
	return app.Up(ctx, config, c.Demo, out)
}

// Ingester is the command line of bin/ingester.
type Ingester struct {
	HTTP string `help:"Address of /healthz, /readyz and /metrics (default 127.0.0.1:8081)." placeholder:"ADDR"`
	OTLPFlags
	KafkaFlags
	ConfigFlags
}

// Run ingests until it is interrupted.
func (c *Ingester) Run(ctx context.Context) error {
	config, err := c.load(c.OTLPFlags, c.KafkaFlags)
	if err != nil {
		return err
	}
	config.Ingester.Listen = cmp.Or(c.HTTP, config.Ingester.Listen)
	return app.Ingester(ctx, config)
}

// API is the command line of bin/api.
type API struct {
	APIFlags
	ConfigFlags
}

// Run serves until it is interrupted.
func (c *API) Run(ctx context.Context) error {
	config, err := c.load(c.APIFlags)
	if err != nil {
		return err
	}
	return app.API(ctx, config)
}
