package app

import (
	"context"
	"net"

	"spanledger/internal/access"
	"spanledger/query"
)

// Keys makes and revokes keys. It has query slots of its own, so that heavy queries cannot hold up a revocation.
func (p *Process) Keys() access.Registry {
	return access.Registry{List: query.New(p.conn, query.Options{}).Keys, Write: p.store.WriteKey}
}

// loadKeys reads the keys, and keeps them current.
func (p *Process) loadKeys(ctx context.Context) (err error) {
	if p.keyring, err = access.LoadKeyring(ctx, p.Keys().List, p.log, p.metrics); err == nil {
		p.start(p.keyring.Run)
	}
	return err
}

// openAPI connects, and binds the API's address. One that needs keys is bound only once there is a key. Any other is
// bound before anything slow starts, so that a taken port is reported at once.
func (p *Process) openAPI(ctx context.Context, embedded Embedded) (net.Listener, error) {
	const what = "the API (--http)"
	exposure := p.config.Access.Exposure(p.config.API.PublicURL, p.config.API.Listen)
	if exposure != "" {
		if err := p.guardAPI(ctx, embedded, exposure); err != nil {
			return nil, err
		}
		return p.listen(ctx, &p.config.API, what)
	}
	listener, err := p.listen(ctx, &p.config.API, what)
	if err != nil {
		return nil, err
	}
	return listener, p.guardAPI(ctx, embedded, exposure)
}

// guardAPI connects and loads the keys, and fails if the API needs some and there are none.
func (p *Process) guardAPI(ctx context.Context, embedded Embedded, exposure string) (err error) {
	if err := p.Connect(ctx, embedded); err != nil {
		return err
	}
	if err := p.loadKeys(ctx); err != nil {
		return err
	}
	p.apiGate, err = p.keyring.Guard("the API", exposure)
	return err
}

func (p *Process) guardReceiver() (access.Gate, error) {
	return p.keyring.Guard("the OTLP receiver", p.config.Access.Exposure("", p.config.OTLP.HTTP, p.config.OTLP.GRPC))
}

// opsGate guards an ingester's /metrics. Having no key is no reason to stop: health checks need none.
func (p *Process) opsGate(address string) access.Gate {
	return access.Gate{Keys: p.keyring, Required: p.config.Access.Exposure("", address) != ""}
}
