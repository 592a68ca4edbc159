package app

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"spanledger/retention"
)

// NewKeeper makes what applies the retention policies, with query slots of its own. The registerer may be nil.
func (p *Process) NewKeeper(registerer prometheus.Registerer) (*retention.Keeper, error) {
	reader, err := p.newReader()
	if err != nil {
		return nil, err
	}
	return retention.New(retention.Options{Config: p.config.Retention, Store: p.store, Reader: reader, Logger: p.log, Registerer: registerer}), nil
}

func (p *Process) startRetention() error {
	keeper, err := p.NewKeeper(p.metrics)
	if err == nil {
		p.start(keeper.Run)
	}
	return err
}

// Erase erases a subject's data, under the process's rules of redaction.
func (p *Process) Erase(ctx context.Context, subject retention.Subject) (retention.Receipt, error) {
	return retention.Eraser{Store: p.store, Rules: p.rules, AlertInterval: p.config.Alerts.Interval}.Erase(ctx, subject)
}
