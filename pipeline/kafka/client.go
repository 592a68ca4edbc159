package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// requestTimeout bounds one exchange with the brokers.
const requestTimeout = 10 * time.Second

// Dial makes a client with the configured brokers and security, and checks that a broker answers.
// Its error is one line.
func Dial(ctx context.Context, config Config, extra ...kgo.Opt) (*kgo.Client, error) {
	client, err := newClient(config, extra...)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := client.Ping(ctx); err != nil {
		client.Close()
		return nil, explainDial(strings.Join(config.seeds(), ","), err)
	}
	return client, nil
}

func explainDial(brokers string, err error) error {
	switch {
	case errors.Is(err, kerr.SaslAuthenticationFailed), errors.Is(err, kerr.UnsupportedSaslMechanism):
		return fmt.Errorf("cannot sign in to Kafka at %s (check kafka.sasl): %w", brokers, err)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("cannot reach Kafka at %s: it closed the connection (check kafka.tls and kafka.sasl)", brokers)
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("cannot reach Kafka at %s: no answer within %s", brokers, requestTimeout)
	default:
		return fmt.Errorf("cannot reach Kafka at %s: %w", brokers, err)
	}
}

func newClient(config Config, extra ...kgo.Opt) (*kgo.Client, error) {
	if !config.Enabled() {
		return nil, errors.New("kafka.brokers is empty")
	}
	options := []kgo.Opt{
		kgo.SeedBrokers(config.seeds()...),
		kgo.ClientID("spanledger"),
		kgo.DisableClientMetrics(),
		// These bound how long a new topic, partition or leader goes unnoticed.
		kgo.MetadataMinAge(500 * time.Millisecond),
		kgo.MetadataMaxAge(10 * time.Second),
	}
	secure, err := config.TLS.Build()
	if err != nil {
		return nil, fmt.Errorf("kafka.%w", err)
	}
	if secure != nil {
		options = append(options, kgo.DialTLSConfig(secure))
	}
	mechanism, err := config.SASL.mechanism()
	if err != nil {
		return nil, fmt.Errorf("kafka.%w", err)
	}
	if mechanism != nil {
		options = append(options, kgo.SASL(mechanism))
	}
	client, err := kgo.NewClient(append(options, extra...)...)
	if err != nil {
		return nil, fmt.Errorf("kafka settings: %w", err)
	}
	return client, nil
}

// mechanism is nil without authentication.
func (s SASL) mechanism() (sasl.Mechanism, error) {
	if s == (SASL{}) {
		return nil, nil
	}
	if s.Username == "" || s.Password == "" {
		return nil, errors.New("sasl needs a username and a password")
	}
	switch strings.ToUpper(s.Mechanism) {
	case "PLAIN":
		return plain.Auth{User: s.Username, Pass: s.Password}.AsMechanism(), nil
	case "SCRAM-SHA-256":
		return scram.Auth{User: s.Username, Pass: s.Password}.AsSha256Mechanism(), nil
	case "SCRAM-SHA-512":
		return scram.Auth{User: s.Username, Pass: s.Password}.AsSha512Mechanism(), nil
	default:
		return nil, fmt.Errorf("sasl.mechanism is %q, and must be PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512", s.Mechanism)
	}
}
