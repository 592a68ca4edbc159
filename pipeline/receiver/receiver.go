// Package receiver takes OTLP over HTTP and gRPC, and acknowledges a request only once it is durable.
package receiver

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"spanledger/internal/access"
	"spanledger/pipeline/intake"
)

// Receiver serves OTLP into a sink.
type Receiver struct {
	// Gate gives each sender its project. Set it before Run.
	Gate access.Gate

	config Config
	sink   intake.Sink
	log    *slog.Logger

	httpListener, grpcListener net.Listener
	tls                        *tls.Config

	memory, requests quota
	buffers          sync.Pool
	// grpcReads has a place for each gRPC message that is being read, whose size is not yet known.
	grpcReads chan struct{}

	answers  *prometheus.CounterVec
	busyLogs rate.Sometimes
}

// New makes a receiver from a valid Config. Call Listen, then Run.
func New(config Config, sink intake.Sink, log *slog.Logger, metrics prometheus.Registerer) *Receiver {
	r := &Receiver{
		config:    config,
		sink:      sink,
		log:       log,
		memory:    quota{limit: int64(config.MemoryMB) << 20},
		requests:  quota{limit: int64(config.MaxRequests)},
		buffers:   sync.Pool{New: func() any { return new(buffer) }},
		grpcReads: make(chan struct{}, concurrentGRPCReads),
		busyLogs:  rate.Sometimes{Interval: 10 * time.Second},
		answers: promauto.With(metrics).NewCounterVec(prometheus.CounterOpts{
			Name: "spanledger_receiver_requests_total",
			Help: "OTLP requests, by transport and outcome.",
		}, []string{"source", "outcome"}),
	}
	promauto.With(metrics).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "spanledger_receiver_held_bytes",
		Help: "Memory held by OTLP requests that the pipeline has not yet taken.",
	}, func() float64 { return float64(r.memory.used.Load()) })
	return r
}

// Listen binds the addresses. After an error none is held.
func (r *Receiver) Listen() (err error) {
	if r.tls, err = r.config.TLS.Build(r.log); err != nil {
		return fmt.Errorf("otlp: %w", err)
	}
	if r.httpListener, err = listen("OTLP/HTTP", r.config.HTTP); err != nil {
		return err
	}
	if r.grpcListener, err = listen("OTLP/gRPC", r.config.GRPC); err != nil {
		r.Close()
	}
	return err
}

func listen(what, address string) (net.Listener, error) {
	if address == "" {
		return nil, nil
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", address)
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return nil, fmt.Errorf("cannot listen for %s on %s: %w", what, address, failure.Err)
	}
	return listener, err
}

// Close releases the addresses of a receiver that will not be run.
func (r *Receiver) Close() {
	for _, listener := range []net.Listener{r.httpListener, r.grpcListener} {
		if listener != nil {
			_ = listener.Close()
		}
	}
}

// HTTPAddr is the address that Listen bound for HTTP, or empty.
func (r *Receiver) HTTPAddr() string { return addressOf(r.httpListener) }

// GRPCAddr is the address that Listen bound for gRPC, or empty.
func (r *Receiver) GRPCAddr() string { return addressOf(r.grpcListener) }

func addressOf(listener net.Listener) string {
	if listener == nil {
		return ""
	}
	return listener.Addr().String()
}

// Run serves until ctx ends, and then answers the requests that are open. The sink must outlive it.
func (r *Receiver) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	if r.httpListener != nil {
		group.Go(func() error { return r.runHTTP(ctx) })
	}
	if r.grpcListener != nil {
		group.Go(func() error { return r.runGRPC(ctx) })
	}
	<-ctx.Done()
	return group.Wait()
}

func (r *Receiver) runHTTP(ctx context.Context) error {
	server := &http.Server{
		Handler:           http.HandlerFunc(r.serveHTTP),
		ReadHeaderTimeout: r.config.Timeout,
		ReadTimeout:       r.config.Timeout,
		IdleTimeout:       5 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(r.log.Handler(), slog.LevelDebug),
	}
	listener := r.httpListener
	if r.tls != nil {
		listener = tls.NewListener(listener, r.tls)
	}
	return r.serve(ctx, "OTLP/HTTP",
		func() error { return server.Serve(listener) },
		func() { _ = server.Shutdown(context.WithoutCancel(ctx)) },
		func() { _ = server.Close() })
}

func (r *Receiver) runGRPC(ctx context.Context) error {
	server := r.newGRPCServer()
	return r.serve(ctx, "OTLP/gRPC", func() error { return server.Serve(r.grpcListener) }, server.GracefulStop, server.Stop)
}

// serve runs a server until ctx ends. It then drains it, and cuts off whoever is still there after the timeout.
func (r *Receiver) serve(ctx context.Context, what string, run func() error, drain, stop func()) error {
	ended := make(chan error, 1)
	go func() { ended <- run() }()
	select {
	case err := <-ended:
		stop()
		return fmt.Errorf("serving %s: %w", what, err)
	case <-ctx.Done():
	}
	deadline := time.AfterFunc(r.config.Timeout+time.Second, stop)
	defer deadline.Stop()
	drain()
	<-ended
	return nil
}
