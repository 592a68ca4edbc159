package kafka

import (
	"crypto/tls"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"spanledger/pipeline/intake/intaketest"
)

func TestConsumesOverTLS(t *testing.T) {
	issuer := httptest.NewTLSServer(nil) // For its certificate, which is valid for loopback.
	issuer.Close()
	c := newCluster(t, kfake.SeedTopics(partitions, spansTopic),
		kfake.TLS(&tls.Config{Certificates: issuer.TLS.Certificates, MinVersion: tls.VersionTLS12}))

	c.config.TLS.Enabled = true
	if _, err := Dial(t.Context(), c.config); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("with an unknown authority: %v", err)
	}
	c.config.TLS.CAFile = filepath.Join(t.TempDir(), "ca.pem")
	c.check(os.WriteFile(c.config.TLS.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw}), 0o600))
	c.send(4, 0)
	c.join(&intaketest.Sink{}).awaitSpans(t, 4)
}
