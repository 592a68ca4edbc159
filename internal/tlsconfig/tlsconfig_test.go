package tlsconfig

import (
	"bytes"
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spanledger/internal/testrig"
)

func TestMutualTLSWithFilesSavedOnWindows(t *testing.T) {
	cert, err := testrig.NewCertificate(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{cert.CertFile, cert.KeyFile} {
		pem, _ := os.ReadFile(path)
		if err := os.WriteFile(path, append([]byte("\ufeff"), bytes.ReplaceAll(pem, []byte("\n"), []byte("\r\n"))...), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	built, err := Config{Enabled: true, CAFile: cert.CertFile, CertFile: cert.CertFile, KeyFile: cert.KeyFile, ServerName: "localhost"}.Build()
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.TLS = &tls.Config{Certificates: built.Certificates, ClientCAs: built.RootCAs, ClientAuth: tls.RequireAndVerifyClientCert}
	server.StartTLS()
	defer server.Close()
	response, err := (&http.Client{Transport: &http.Transport{TLSClientConfig: built}}).Get(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.TLS.ServerName != "localhost" {
		t.Errorf("asked for %q", response.TLS.ServerName)
	}
}

func TestOffAndMistakes(t *testing.T) {
	if built, err := (Config{}).Build(); built != nil || err != nil {
		t.Errorf("the zero value gave %v, %v", built, err)
	}
	missing := filepath.Join(t.TempDir(), "missing.pem")
	for config, want := range map[Config]string{
		{CAFile: missing}:                                    "set tls.enabled",
		{Enabled: true, CertFile: missing}:                   "go together",
		{Enabled: true, CAFile: missing}:                     "tls.ca_file: open",
		{Enabled: true, CAFile: os.DevNull}:                  "no PEM certificate",
		{Enabled: true, CertFile: missing, KeyFile: missing}: "missing.pem",
	} {
		if _, err := config.Build(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gave %v", config, err)
		}
	}
}
