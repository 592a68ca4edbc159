package receiver

import (
	"errors"
	"time"

	"spanledger/internal/tlsconfig"
	"spanledger/pipeline/otlp"
)

// Config holds the receiver's settings.
type Config struct {
	HTTP         string           `yaml:"http" help:"Address for OTLP over HTTP; empty turns it off."`
	GRPC         string           `yaml:"grpc" help:"Address for OTLP over gRPC; empty turns it off."`
	MaxRequestMB int              `yaml:"max_request_mb" help:"Largest request in MiB, after decompression; at most 64."`
	MemoryMB     int              `yaml:"memory_mb" help:"MiB that requests may hold at once; past it senders are told to retry."`
	MaxRequests  int              `yaml:"max_requests" help:"Requests that may be open at once; past it senders are told to retry."`
	Timeout      time.Duration    `yaml:"timeout" help:"How long a request may take to arrive, and then to be stored, before its sender is told to retry."`
	TLS          tlsconfig.Server `yaml:"tls" help:"TLS for OTLP, over both HTTP and gRPC."`
}

// DefaultConfig listens on OTLP's usual ports, on loopback.
func DefaultConfig() Config {
	return Config{
		HTTP:         "127.0.0.1:4318",
		GRPC:         "127.0.0.1:4317",
		MaxRequestMB: otlp.MaxRequestBytes >> 20,
		MemoryMB:     160,
		MaxRequests:  1024,
		Timeout:      20 * time.Second,
	}
}

// Validate refuses limits under which some request could never succeed.
func (c Config) Validate() error {
	switch {
	case c.MaxRequestMB < 1 || c.MaxRequestMB > otlp.MaxRequestBytes>>20:
		return errors.New("max_request_mb must be from 1 to 64")
	case c.MemoryMB <= 2*c.MaxRequestMB:
		return errors.New("memory_mb must be more than twice max_request_mb, since a JSON request is held in two forms")
	case c.MaxRequests < 1:
		return errors.New("max_requests must be at least 1")
	case c.Timeout <= 0:
		return errors.New("timeout must be positive")
	default:
		return nil
	}
}

func (c Config) maxRequestBytes() int { return c.MaxRequestMB << 20 }
