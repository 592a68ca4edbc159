package tlsconfig

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// reloadInterval is the least time between two readings of a listener's files.
const reloadInterval = time.Second

// Server is how a listener secures its connections. The zero value is no TLS.
type Server struct {
	CertFile string `yaml:"cert_file" help:"PEM file of the certificate chain. It turns TLS on, and a renewed one is used without a restart."`
	KeyFile  string `yaml:"key_file" help:"PEM file of the certificate's key."`
}

// Scheme is that of the listener's URLs.
func (s Server) Scheme() string {
	if s == (Server{}) {
		return "http"
	}
	return "https"
}

// Build reads the files and returns the listener's configuration, or nil if TLS is off.
func (s Server) Build(log *slog.Logger) (*tls.Config, error) {
	if s == (Server{}) {
		return nil, nil
	}
	if s.CertFile == "" || s.KeyFile == "" {
		return nil, errors.New("tls.cert_file and tls.key_file go together")
	}
	var current atomic.Pointer[tls.Certificate]
	load := func() error {
		certificate, err := readPair(s.CertFile, s.KeyFile)
		if err != nil {
			return fmt.Errorf("tls.cert_file and tls.key_file: %w", err)
		}
		current.Store(&certificate)
		return nil
	}
	if err := load(); err != nil {
		return nil, err
	}
	reloads, warnings := &rate.Sometimes{Interval: reloadInterval}, &rate.Sometimes{Interval: time.Minute}
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		reloads.Do(func() {
			if err := load(); err != nil {
				warnings.Do(func() { log.Warn("the old certificate stays in use", "error", err) })
			}
		})
		return current.Load(), nil
	}}, nil
}
