package app

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"runtime/debug"
	"time"

	"spanledger/api"
	"spanledger/internal/access"
)

const (
	readHeaderTimeout = 10 * time.Second
	idleTimeout       = 2 * time.Minute
	shutdownTimeout   = 10 * time.Second
)

// Version names this build.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}

// listen binds an address. It replaces a port of 0 in the address by the one that was given.
func (p *Process) listen(ctx context.Context, config *api.Config, what string) (net.Listener, error) {
	security, err := config.TLS.Build(p.log)
	if err != nil {
		return nil, fmt.Errorf("cannot serve %s: %w", what, err)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", config.Listen)
	if err != nil {
		return nil, fmt.Errorf("cannot serve %s: %w", what, err)
	}
	config.Listen = listener.Addr().String()
	p.onStop(func() error {
		if err := listener.Close(); !errors.Is(err, net.ErrClosed) {
			return err
		}
		return nil
	})
	if security != nil {
		return tls.NewListener(listener, security), nil
	}
	return listener, nil
}

func (p *Process) serve(listener net.Listener, handler http.Handler) {
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: readHeaderTimeout, IdleTimeout: idleTimeout,
		ErrorLog: slog.NewLogLogger(p.log.Handler(), slog.LevelDebug),
	}
	p.start(func(ctx context.Context) error {
		ended := make(chan error, 1)
		go func() { ended <- server.Serve(listener) }()
		select {
		case err := <-ended:
			return err
		case <-ctx.Done():
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			return server.Close()
		}
		return nil
	})
}

func (p *Process) apiOptions(config api.Config, gate access.Gate) api.Options {
	return api.Options{
		Config: config, Gate: gate, Gatherer: p.metrics, Registerer: p.metrics, Ready: p.ready, Logger: p.log, Version: Version(),
	}
}
