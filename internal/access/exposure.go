package access

import (
	"fmt"
	"net"
	"net/url"
	"strings"
)

// Config says when keys are needed.
type Config struct {
	RequireKeys bool `yaml:"require_keys" help:"Ask for keys on loopback too, as behind a proxy. Any other address always does."`
}

// Exposure says why a server at these addresses needs keys, and is empty if it does not. An empty address is a
// listener that is off. publicURL, if set, is where people reach the server.
func (c Config) Exposure(publicURL string, addresses ...string) string {
	for _, address := range addresses {
		switch {
		case address == "":
		case !IsLoopback(address):
			return fmt.Sprintf("%s is not a loopback address", address)
		case c.RequireKeys:
			return "access.require_keys is set"
		}
	}
	if public, err := url.Parse(publicURL); publicURL != "" && (err != nil || !IsLoopback(public.Host)) {
		return "api.public_url names a proxy"
	}
	return ""
}

// IsLoopback reports whether a host, with or without a port, can only be this machine. It resolves no name, since
// anyone can point one at 127.0.0.1.
func IsLoopback(address string) bool {
	name := (&url.URL{Host: address}).Hostname()
	return strings.EqualFold(name, "localhost") || net.ParseIP(name).IsLoopback()
}

// Guard makes the gate of a server with that exposure, and refuses one that nobody could pass.
func (k *Keyring) Guard(server, exposure string) (Gate, error) {
	if exposure != "" && !k.hasLiveKey() {
		return Gate{}, fmt.Errorf("%s needs a key because %s, and there is none: "+
			"make one with `spanledger keys create --scope admin` and the same --config, --data or --clickhouse", server, exposure)
	}
	return Gate{Keys: k, Required: exposure != ""}, nil
}
