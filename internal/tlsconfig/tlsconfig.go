// Package tlsconfig holds the TLS settings of clients and listeners.
package tlsconfig

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
)

// Config is how a client secures its connections. The zero value is no TLS.
type Config struct {
	Enabled    bool   `yaml:"enabled" help:"Connect with TLS."`
	CAFile     string `yaml:"ca_file" help:"PEM file of the authorities to trust, in place of the system's."`
	CertFile   string `yaml:"cert_file" help:"PEM file of the client certificate, for mutual TLS."`
	KeyFile    string `yaml:"key_file" help:"PEM file of the client certificate's key."`
	ServerName string `yaml:"server_name" help:"Name to expect in the server's certificate, if not the host dialled."`
}

// Validate refuses settings that would be ignored.
func (c Config) Validate() error {
	if !c.Enabled && c != (Config{}) {
		return errors.New("tls has settings but is off: set tls.enabled to true")
	}
	if (c.CertFile == "") != (c.KeyFile == "") {
		return errors.New("tls.cert_file and tls.key_file go together")
	}
	return nil
}

// Build reads the files and returns the client's configuration, or nil if TLS is off.
func (c Config) Build() (*tls.Config, error) {
	if err := c.Validate(); err != nil || !c.Enabled {
		return nil, err
	}
	built := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: c.ServerName}
	if c.CAFile != "" {
		authorities, err := readPEM(c.CAFile)
		if err != nil {
			return nil, fmt.Errorf("tls.ca_file: %w", err)
		}
		built.RootCAs = x509.NewCertPool()
		if !built.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("tls.ca_file: %s holds no PEM certificate", c.CAFile)
		}
	}
	if c.CertFile != "" {
		certificate, err := readPair(c.CertFile, c.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("tls.cert_file and tls.key_file: %w", err)
		}
		built.Certificates = []tls.Certificate{certificate}
	}
	return built, nil
}

func readPair(certFile, keyFile string) (tls.Certificate, error) {
	cert, certErr := readPEM(certFile)
	key, keyErr := readPEM(keyFile)
	if certErr != nil {
		return tls.Certificate{}, certErr
	}
	if keyErr != nil {
		return tls.Certificate{}, keyErr
	}
	return tls.X509KeyPair(cert, key)
}

// readPEM drops a byte order mark, which would hide the first block.
func readPEM(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	return bytes.TrimPrefix(data, []byte("\ufeff")), err
}
