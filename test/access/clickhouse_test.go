package access_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/url"
	"testing"

	"spanledger/internal/database"
	"spanledger/internal/tlsconfig"
)

// secureProxy stands before ClickHouse and asks for a client certificate. It returns its DSN.
func (s *service) secureProxy() string {
	listener := must(tls.Listen("tcp", "127.0.0.1:0", &tls.Config{
		Certificates: s.trust.Certificates, ClientCAs: s.trust.RootCAs, ClientAuth: tls.RequireAndVerifyClientCert, MinVersion: tls.VersionTLS12,
	}))
	ctx, cut := context.WithCancel(context.Background())
	s.Cleanup(cut)
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	address := must(url.Parse(s.dsn))
	engine := address.Host
	relay := func(to, from net.Conn) {
		context.AfterFunc(ctx, func() { _ = to.Close() })
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if server, err := new(net.Dialer).DialContext(ctx, "tcp", engine); err == nil {
				go relay(client, server)
				go relay(server, client)
			}
		}
	}()
	address.Host = listener.Addr().String()
	return address.String()
}

func TestClickHouseOverMutualTLS(t *testing.T) {
	s := newService(t)
	dsn := s.secureProxy()
	for _, lacking := range []tlsconfig.Config{
		{Enabled: true, CAFile: s.cert.CertFile}, {Enabled: true, CertFile: s.cert.CertFile, KeyFile: s.cert.KeyFile},
	} {
		if _, err := database.Connect(t.Context(), database.Config{DSN: dsn, TLS: lacking}); err == nil {
			t.Errorf("connected with %+v", lacking)
		}
	}
	s.start(s.configure(fmt.Sprintf("clickhouse: {dsn: %q, tls: {enabled: true, ca_file: %q, cert_file: %[2]q, key_file: %q}}",
		dsn, s.cert.CertFile, s.cert.KeyFile)))
	key := s.newKey("shop", "admin")
	s.expect(200, "sending", s.send(key, run(someTrace, "secured")))
	s.expect(200, "reading", s.ask(key, "GET", "/api/v1/traces/"+someTrace, ""))
	if report, err := s.command("doctor", "--config", s.settings); err != nil {
		t.Errorf("the doctor says %v: %s", err, report)
	}
}
