package notify_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/tidwall/gjson"

	"spanledger/alerts/notify"
	"spanledger/alerts/state"
)

const (
	secret    = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3"
	newSecret = "whsec_YWJjZGVmZ2hpamtsbW5vcHFyc3R1dnd4"
	spanText  = "<!channel> & *bold* <https://example.invalid|click>\nsecond line"
)

type request struct {
	path   string
	header http.Header
	body   string
	at     time.Time
}

func (r request) get(path string) string { return gjson.Get(r.body, path).String() }

type endpoint struct {
	url      string
	requests chan request
}

// listen answers with 200, unless answer writes something else.
func listen(t *testing.T, answer func(http.ResponseWriter, request)) endpoint {
	t.Helper()
	requests := make(chan request, 1000)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got := request{r.URL.Path, r.Header, string(body), time.Now()}
		if requests <- got; answer != nil {
			answer(w, got)
		}
	}))
	t.Cleanup(server.Close)
	return endpoint{server.URL, requests}
}

func receive[T any](t *testing.T, c <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-c:
	case <-time.After(30 * time.Second):
		t.Fatal("nothing came")
	}
	return value
}

func notification(alertID string, status state.Status) state.Notification {
	now := time.Now()
	alert := state.Alert{
		AlertID: alertID, Project: "default", Rule: "tool-failures", State: status, Severity: "critical", Summary: "it is 0.5",
		Labels: map[string]string{"tool": spanText, `attr["a.b"]`: "1", `attr["a_b"]`: "2", "agent": ""},
		Value:  new(0.5), Threshold: 0.02, StartedAt: now.Add(-time.Hour), URL: "http://127.0.0.1:1/list?a=1&b=2",
		Traces: []state.TraceRef{{TraceID: "abc", URL: "http://127.0.0.1:1/traces/abc"}},
	}
	if status == state.Resolved {
		alert.ResolvedAt = now
	}
	return state.NewNotification(alert, now)
}

func sent(t *testing.T, config notify.Config, n state.Notification) request {
	t.Helper()
	e := listen(t, nil)
	config.Name, config.URL = "r", e.url+config.URL
	if problems := config.Check(); len(problems) > 0 {
		t.Fatal(problems)
	}
	if err := config.Send(t.Context(), n); err != nil {
		t.Fatal(err)
	}
	return receive(t, e.requests)
}

func TestAWebhookVerifiesUnderEachKey(t *testing.T) {
	n := notification("a", state.Firing)
	got := sent(t, notify.Config{Type: "webhook", Secret: secret + " " + newSecret, Headers: map[string]string{"X-Team": "t"}}, n)
	for _, key := range []string{secret, newSecret} {
		verifier, _ := webhooks.NewWebhook(key)
		if err := verifier.Verify([]byte(got.body), got.header); err != nil {
			t.Error(err)
		}
	}
	var decoded state.Notification
	if err := json.Unmarshal([]byte(got.body), &decoded); err != nil || decoded.Labels["tool"] != spanText ||
		got.header.Get("Webhook-Id") != n.ID || got.header.Get("X-Team") != "t" {
		t.Errorf("got %v, %+v", err, got)
	}
}

func TestSlackShowsSpanTextAsText(t *testing.T) {
	n := notification("a", state.Firing)
	n.Description = strings.Repeat("é", 4000)
	got := sent(t, notify.Config{Type: "slack"}, n)
	for _, text := range []string{got.get("text"), got.get("blocks.0.text.text")} {
		if strings.ContainsAny(text, "<>") || !strings.Contains(text, `&lt;!channel&gt; &amp; *bold*`) || strings.Contains(text, "\nsecond") {
			t.Errorf("got %.300q", text)
		}
	}
	if got.get("mrkdwn") != "false" || got.get("blocks.0.text.type") != "plain_text" || len(got.get("blocks.0.text.text")) > 3000 {
		t.Errorf("got %.500s", got.body)
	}
	if links := got.get("blocks.1.text.text"); !strings.Contains(links, "<http://127.0.0.1:1/traces/abc|abc>") || strings.Contains(links, "channel") {
		t.Errorf("got the links %q", links)
	}
}

func TestPagerDutyResolvesWhatItTriggered(t *testing.T) {
	for status, action := range map[state.Status]string{state.Firing: "trigger", state.Resolved: "resolve"} {
		n := notification("a", status)
		n.Summary = strings.Repeat("x", 2000)
		got := sent(t, notify.Config{Type: "pagerduty", RoutingKey: "key"}, n)
		if got.get("event_action") != action || got.get("dedup_key") != "a" || got.get("routing_key") != "key" ||
			got.get("payload.severity") != "critical" || got.get("payload.source") == "" || len(got.get("payload.summary")) > 1024 ||
			got.get("payload.custom_details.threshold") != "0.02" || got.get("links.1.href") != n.Traces[0].URL {
			t.Errorf("got %s", got.body)
		}
	}
}

func TestAlertmanagerGetsValidLabels(t *testing.T) {
	for _, base := range []string{"", "/", "/api/v2/alerts"} {
		got := sent(t, notify.Config{Type: "alertmanager", URL: base}, notification("a", state.Firing))
		if got.path != "/api/v2/alerts" || got.get("0.labels.alertname") != "tool-failures" || got.get("0.labels.attr_a_b") != "1" ||
			got.get("0.labels.attr_a_b_") != "2" || gjson.Get(got.body, "0.labels.agent").Exists() ||
			got.get("0.annotations.value") != "0.5" || !gjson.Get(got.body, "0.endsAt").Time().After(time.Now()) {
			t.Errorf("got %s %s", got.path, got.body)
		}
	}
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	target := listen(t, nil)
	e := listen(t, func(w http.ResponseWriter, _ request) {
		w.Header().Set("Location", target.url)
		w.WriteHeader(http.StatusTemporaryRedirect)
	})
	err := notify.Config{Type: "webhook", URL: e.url}.Send(t.Context(), notification("a", state.Firing))
	if err == nil || !strings.Contains(err.Error(), "307") || len(target.requests) > 0 {
		t.Errorf("got %v, and %d requests at the target", err, len(target.requests))
	}
}

func TestErrorsNameNoAddressAndNoSecret(t *testing.T) {
	echo := listen(t, func(w http.ResponseWriter, r request) { http.Error(w, r.path, http.StatusNotFound) })
	hangUp := listen(t, func(http.ResponseWriter, request) { panic(http.ErrAbortHandler) })
	untrusted := httptest.NewTLSServer(http.NotFoundHandler())
	defer untrusted.Close()
	for _, url := range []string{echo.url, hangUp.url, untrusted.URL} {
		err := notify.Config{Type: "slack", URL: url + "/hunter2"}.Send(t.Context(), notification("a", state.Firing))
		if err == nil || strings.Contains(err.Error(), "hunter2") || strings.Contains(err.Error(), "127.0.0.1") {
			t.Errorf("got %v", err)
		}
	}
	problems := notify.Config{Name: "r", Type: "webhook", URL: "hunter2", Secret: "hunter2!", Headers: map[string]string{"A": "hunter2\nB"}}.Check()
	if len(problems) != 3 || strings.Contains(problems.Error(), "hunter2") {
		t.Errorf("got %v", problems)
	}
}

func TestAPlainSecretIsRefusedEvenIfItIsValidBase64(t *testing.T) {
	for _, plain := range []string{"plain-secret", "password", "0123456789abcdef0123456789abcdef", secret + " password"} {
		problems := notify.Config{Name: "r", Type: "webhook", URL: "http://127.0.0.1:1", Secret: plain}.Check()
		if len(problems) != 1 || !strings.Contains(problems.Error(), "must be whsec_") {
			t.Errorf("%q: got %v", plain, problems)
		}
	}
}
