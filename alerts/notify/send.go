package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"spanledger/alerts/state"
	"spanledger/internal/outbound"
)

const (
	sendTimeout = 15 * time.Second
	// maxDrain is how much of an answer is read, so that its connection can be used again.
	maxDrain = 64 << 10
)

// Refusal is a receiver's answer other than success.
type Refusal struct {
	Status     int
	RetryAfter time.Duration
}

func (r *Refusal) Error() string {
	return strings.TrimSpace(fmt.Sprintf("the receiver answered %d %s", r.Status, http.StatusText(r.Status)))
}

// Send makes one attempt to deliver n. Its errors name no address and no secret.
func (c Config) Send(ctx context.Context, n state.Notification) error {
	switch c.Type {
	case TypeSlack:
		return c.post(ctx, n.ID, slackMessage(n))
	case TypePagerDuty:
		return c.post(ctx, n.ID, pagerDutyEvent(n, strings.TrimSpace(c.RoutingKey)))
	case TypeAlertmanager:
		return c.post(ctx, n.ID, alertmanagerAlerts(n))
	default:
		return c.post(ctx, n.ID, n)
	}
}

func (c Config) post(ctx context.Context, id string, payload any) error {
	body, err := json.Marshal(payload)
	if err != nil {
		return fmt.Errorf("encode the notification: %w", err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.endpoint(), bytes.NewReader(body))
	if err != nil {
		return errors.New("the receiver's address is not valid")
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "spanledger")
	for name, value := range c.Headers {
		request.Header.Set(name, value)
	}
	if c.Type == TypeWebhook {
		if err := c.sign(request.Header, id, body); err != nil {
			return err
		}
	}
	response, err := outbound.Client(sendTimeout).Do(request)
	if err != nil {
		return outbound.Anonymous(err, "the receiver")
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, maxDrain)
	if response.StatusCode/100 == 2 {
		return nil
	}
	return &Refusal{Status: response.StatusCode, RetryAfter: outbound.RetryAfter(response.Header)}
}

// sign adds the headers of Standard Webhooks.
func (c Config) sign(header http.Header, id string, body []byte) error {
	now := time.Now()
	header.Set(webhooks.HeaderWebhookID, id)
	header.Set(webhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	keys, _ := c.keys()
	signatures := make([]string, len(keys))
	for i, key := range keys {
		signer, err := webhooks.NewWebhookRaw(key)
		if err == nil {
			signatures[i], err = signer.Sign(id, now, body)
		}
		if err != nil {
			return fmt.Errorf("sign the notification: %w", err)
		}
	}
	if len(signatures) > 0 {
		header.Set(webhooks.HeaderWebhookSignature, strings.Join(signatures, " "))
	}
	return nil
}
