package tlsconfig

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"os"
	"testing"
	"time"

	"spanledger/internal/testrig"
)

func TestAListenerTakesARenewedCertificateAndSurvivesABrokenOne(t *testing.T) {
	dir := t.TempDir()
	cert, err := testrig.NewCertificate(dir)
	if err != nil {
		t.Fatal(err)
	}
	log := slog.New(slog.DiscardHandler)
	if _, err := (Server{CertFile: cert.CertFile}).Build(log); err == nil {
		t.Error("a certificate without its key is accepted")
	}
	built, err := Server(cert).Build(log)
	if err != nil {
		t.Fatal(err)
	}
	served := func() []byte {
		current, _ := built.GetCertificate(nil)
		return current.Certificate[0]
	}
	first := served()
	if err := os.WriteFile(cert.CertFile, []byte("half"), 0o600); err != nil {
		t.Fatal(err)
	}
	if time.Sleep(reloadInterval); !bytes.Equal(served(), first) {
		t.Error("a broken file changed the certificate")
	}
	_, err = testrig.NewCertificate(dir)
	if err = errors.Join(err, testrig.Poll(t.Context(), func(context.Context) error {
		if bytes.Equal(served(), first) {
			return errors.New("the old certificate is still served")
		}
		return nil
	})); err != nil {
		t.Fatal(err)
	}
}
