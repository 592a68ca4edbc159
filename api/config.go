package api

import (
	"fmt"
	"net"
	"net/url"
	"strings"

	"spanledger/internal/tlsconfig"
)

// Config says where the API is reached.
type Config struct {
	Listen    string           `yaml:"listen" help:"The address that the API listens on."`
	PublicURL string           `yaml:"public_url" help:"The URL at which people reach the API, for links in notifications. Set it behind a proxy, whose host name is otherwise refused. Any host but a loopback one turns keys on."`
	TLS       tlsconfig.Server `yaml:"tls" help:"TLS for the API and the pages."`
}

// DefaultConfig listens on loopback.
func DefaultConfig() Config { return Config{Listen: "127.0.0.1:8080"} }

// Validate checks the form of both addresses.
func (c Config) Validate() error {
	if _, _, err := net.SplitHostPort(c.Listen); err != nil {
		return fmt.Errorf("listen is %q, and must be a host and a port such as 127.0.0.1:8080", c.Listen)
	}
	if c.PublicURL == "" {
		return nil
	}
	public, err := url.Parse(c.PublicURL)
	if err != nil || public.Host == "" || public.Scheme != "http" && public.Scheme != "https" {
		return fmt.Errorf("public_url is %q, and must be a URL such as https://spanledger.example.com", c.PublicURL)
	}
	return nil
}

// BaseURL is where links point, without a final slash.
func (c Config) BaseURL() string {
	if c.PublicURL != "" {
		return strings.TrimRight(c.PublicURL, "/")
	}
	host, port, _ := net.SplitHostPort(c.Listen)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "localhost"
	}
	return c.TLS.Scheme() + "://" + net.JoinHostPort(host, port)
}
