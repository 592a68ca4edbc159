//go:build interop

package interop

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"spanledger/internal/testrig"
)

func brokers(addr string) []string { return []string{"SPANLEDGER_KAFKA_BROKERS=" + addr} }

func sasl(mechanism, password string) []string {
	return []string{
		"SPANLEDGER_KAFKA_SASL_MECHANISM=" + mechanism,
		"SPANLEDGER_KAFKA_SASL_USERNAME=" + rig.kafka.Secured.User,
		"SPANLEDGER_KAFKA_SASL_PASSWORD=" + password,
	}
}

func trusting(caFile string) []string {
	return []string{"SPANLEDGER_KAFKA_TLS_ENABLED=true", "SPANLEDGER_KAFKA_TLS_CA_FILE=" + caFile}
}

// The ingester's own receiver is on, so it both produces and consumes through the secured listener.
func TestSecuredKafka(t *testing.T) {
	k, cases := rig.kafka.Secured, loadCases(t, "captured/otel-openai-")
	identity := []string{"SPANLEDGER_KAFKA_TLS_CERT_FILE=" + k.CertFile, "SPANLEDGER_KAFKA_TLS_KEY_FILE=" + k.KeyFile}
	for name, env := range map[string][]string{
		"PLAIN":                  slices.Concat(brokers(k.SASL), sasl("PLAIN", k.Password)),
		"SCRAM-SHA-256":          slices.Concat(brokers(k.SASL), sasl("SCRAM-SHA-256", k.Password)),
		"SCRAM-SHA-512 over TLS": slices.Concat(brokers(k.SASLOverTLS), sasl("SCRAM-SHA-512", k.Password), trusting(k.CertFile)),
		"mutual TLS":             slices.Concat(brokers(k.MutualTLS), trusting(k.CertFile), identity),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, otlp := newStack(t), freeAddrs(t, 1)[0]
			s.ingester(append(env, "SPANLEDGER_OTLP_HTTP="+otlp)...)
			cases.send(t, "http://"+otlp)
			if records, err := rig.kafka.Lag(t.Context(), "unused", s.spansTopic()); err != nil || records == 0 {
				t.Fatalf("the topic has %d records: %v", records, err)
			}
			s.awaitCommitted(s.name)
			cases.check(t, s.api())
		})
	}
}

func TestARefusedConnectionGetsOneClearLine(t *testing.T) {
	k := rig.kafka.Secured
	stranger, err := testrig.NewCertificate(t.TempDir())
	must(t, err)
	const wrong = "not-the-password"
	for want, env := range map[string][]string{
		"authentication": slices.Concat(brokers(k.SASL), sasl("SCRAM-SHA-256", wrong)),
		"certificate":    slices.Concat(brokers(k.SASLOverTLS), sasl("PLAIN", k.Password), trusting(stranger.CertFile)),
		"sasl":           brokers(k.SASL),
		"tls":            brokers(k.MutualTLS),
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), testrig.Patience)
			defer cancel()
			cmd := exec.CommandContext(ctx, filepath.Join(rig.bin, "ingester"), "--http", freeAddrs(t, 1)[0])
			cmd.Env = append(os.Environ(), newStack(t).environment(append(env, "SPANLEDGER_LOG_LEVEL=warn")...)...)
			output, _ := cmd.CombinedOutput()
			line := strings.TrimSpace(string(output))
			t.Log(line)
			if cmd.ProcessState.ExitCode() != 1 || strings.Contains(line, "\n") || !strings.Contains(strings.ToLower(line), want) {
				t.Errorf("%s, and no single line about %s", cmd.ProcessState, want)
			}
			if strings.Contains(line, wrong) || strings.Contains(line, k.Password) {
				t.Error("the line holds the password")
			}
		})
	}
}
