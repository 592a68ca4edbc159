package app

import (
	"context"
	"fmt"
	"io"

	"spanledger/api"
	"spanledger/schema"
)

// Ingester runs the write path until ctx ends.
func Ingester(ctx context.Context, config Config) error {
	return Run(config, func(p *Process) error {
		ops := api.Config{Listen: config.Ingester.Listen, TLS: config.Ingester.TLS}
		listener, err := p.listen(ctx, &ops, "the ingester's health and metrics (--http)")
		if err != nil {
			return err
		}
		if err := p.Connect(ctx, NoEngine); err != nil {
			return err
		}
		if err := p.loadKeys(ctx); err != nil {
			return err
		}
		ingest, err := p.startIngestion(ctx)
		if err != nil {
			return err
		}
		p.serve(listener, api.Ops(p.apiOptions(ops, p.opsGate(ops.Listen))))
		p.log.Info("the ingester is ready", "http", ops.Listen, "otlp_http", ingest.receiver.HTTPAddr(),
			"otlp_grpc", ingest.receiver.GRPCAddr(), "kafka", config.Kafka.Brokers, "database", p.Where)
		p.wait(ctx)
		return nil
	})
}

// API runs the read path until ctx ends.
func API(ctx context.Context, config Config) error {
	return Run(config, func(p *Process) error {
		listener, err := p.openAPI(ctx, NoEngine)
		if err != nil {
			return err
		}
		if err := p.startReadPath(listener, schema.DefaultProject, false); err != nil {
			return err
		}
		p.log.Info("the API is ready", "http", p.config.API.Listen, "database", p.Where)
		p.wait(ctx)
		return nil
	})
}

// Up runs both paths until ctx ends, and tells out where to find them.
func Up(ctx context.Context, config Config, demo bool, out io.Writer) error {
	return Run(config, func(p *Process) error {
		listener, err := p.openAPI(ctx, OwnEngine)
		if err != nil {
			return err
		}
		ingest, err := p.startIngestion(ctx)
		if err != nil {
			return err
		}
		project := schema.DefaultProject
		if demo {
			project = demoProject
			if err := p.startDemo(ctx, ingest.pipeline, out); err != nil {
				return err
			}
		}
		if err := p.startReadPath(listener, project, true); err != nil {
			return err
		}
		p.announce(out, ingest, demo)
		p.wait(ctx)
		return nil
	})
}

func (p *Process) announce(out io.Writer, ingest ingestion, demo bool) {
	line := func(name, value string) { _, _ = fmt.Fprintf(out, "  %-10s %s\n", name, value) }
	base := p.config.API.TLS.Scheme() + "://" + p.config.API.Listen
	_, _ = fmt.Fprint(out, "Spanledger is up. Ctrl-C stops it.\n\n")
	line("Pages", base+"/")
	line("API", base)
	if address := ingest.receiver.HTTPAddr(); address != "" {
		line("OTLP/HTTP", p.config.OTLP.TLS.Scheme()+"://"+address)
	}
	if address := ingest.receiver.GRPCAddr(); address != "" {
		line("OTLP/gRPC", address)
	}
	if p.config.Kafka.Enabled() {
		line("Kafka", fmt.Sprintf("topic %s at %v", p.config.Kafka.Topic, p.config.Kafka.Brokers))
	}
	line("Data", p.Where)
	if demo {
		line("Demo", "answers come from the project \"demo\"; add project=default for the spans that you send")
	}
	curl := "curl"
	if p.apiGate.Required {
		curl += ` -H "Authorization: Bearer $SPANLEDGER_KEY"`
	}
	_, _ = fmt.Fprintf(out, "\n  %s '%s/api/v1/metrics?metric=cost_usd,traces&group_by=agent&from=now-7d'\n\n", curl, base)
}
