// Package notify sends notifications to receivers, and keeps trying until they are taken.
package notify

import (
	"encoding/base64"
	"maps"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"spanledger/alerts/rule"
)

// The types of receiver.
const (
	TypeWebhook      = "webhook"
	TypeSlack        = "slack"
	TypePagerDuty    = "pagerduty"
	TypeAlertmanager = "alertmanager"
)

// Config describes one receiver.
type Config struct {
	Name       string            `yaml:"name" help:"The name that rules notify."`
	Type       string            `yaml:"type" help:"One of webhook, slack, pagerduty and alertmanager."`
	URL        string            `yaml:"url" secret:"true" help:"Where to post; for PagerDuty it defaults to the Events API."`
	Secret     string            `yaml:"secret" secret:"true" help:"A webhook's signing key, whsec_ and base64; separate several with spaces to rotate."`
	RoutingKey string            `yaml:"routing_key" secret:"true" help:"PagerDuty's integration key."`
	Headers    map[string]string `yaml:"headers" secret:"true" help:"Extra request headers, such as Authorization."`
}

// Check finds the receiver's mistakes. Its messages never quote a URL or a secret.
func (c Config) Check() (problems rule.Problems) {
	if c.Name == "" {
		problems.Add("name", "a receiver needs a name")
	}
	problems.OneOf("type", c.Type, TypeWebhook, TypeSlack, TypePagerDuty, TypeAlertmanager)
	if u, err := url.Parse(c.endpoint()); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		problems.Add("url", "must be an http:// or https:// address")
	}
	if c.Secret != "" && c.Type != TypeWebhook {
		problems.Add("secret", "only a webhook is signed")
	} else if _, ok := c.keys(); !ok {
		problems.Add("secret", `must be whsec_ and the base64 of a key: make one with echo "whsec_$(openssl rand -base64 32)"`)
	}
	if (c.RoutingKey != "") != (c.Type == TypePagerDuty) {
		problems.Add("routing_key", "PagerDuty needs one, and other receivers take none")
	}
	for _, name := range slices.Sorted(maps.Keys(c.Headers)) {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(c.Headers[name]) {
			problems.Add("headers", "%q is not a valid header", name)
		}
	}
	return problems
}

func (c Config) endpoint() string {
	address := strings.TrimSpace(c.URL)
	if c.Type == TypePagerDuty && address == "" {
		return pagerDutyEvents
	}
	if u, err := url.Parse(address); err == nil && c.Type == TypeAlertmanager {
		u.Path = strings.TrimSuffix(strings.TrimSuffix(u.Path, "/"), alertmanagerPath) + alertmanagerPath
		return u.String()
	}
	return address
}

func (c Config) keys() (keys [][]byte, ok bool) {
	for secret := range strings.FieldsSeq(c.Secret) {
		// Without the prefix, a password that happens to be valid base64 would sign with bytes that its owner never saw.
		encoded, prefixed := strings.CutPrefix(secret, "whsec_")
		key, err := base64.StdEncoding.DecodeString(encoded)
		if !prefixed || err != nil || len(key) == 0 {
			return nil, false
		}
		keys = append(keys, key)
	}
	return keys, true
}
