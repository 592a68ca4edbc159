package notify

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"spanledger/alerts/state"
)

const (
	pagerDutyEvents  = "https://events.pagerduty.com/v2/enqueue"
	pagerDutySummary = 1024
	slackSection     = 3000
	alertmanagerPath = "/api/v2/alerts"
	// alertmanagerLease is how long Alertmanager keeps an alert that is not sent again. It spans a restart of ours.
	alertmanagerLease = 15 * time.Minute
)

func headline(n state.Notification) string {
	return fmt.Sprintf("[%s] %s: %s", strings.ToUpper(string(n.State)), n.Rule, n.Summary)
}

// clip cuts text to at most limit bytes, between characters.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len("…")], "") + "…"
}

// slackMessage keeps all text from spans out of markup: it goes in plain_text blocks, and in a fallback text with
// formatting off.
func slackMessage(n state.Notification) map[string]any {
	escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace
	section := func(text map[string]any) map[string]any { return map[string]any{"type": "section", "text": text} }
	lines := []string{headline(n), fmt.Sprintf("%s, %s", n.Severity, n.Reason), n.LabelText(), n.Description}
	plain := strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
	blocks := []any{section(map[string]any{"type": "plain_text", "emoji": false, "text": clip(escape(plain), slackSection)})}

	var links []string
	for _, trace := range n.Traces {
		links = append(links, fmt.Sprintf("<%s|%s> %s, $%s", escape(trace.URL), trace.TraceID, trace.StepsText(), state.Number(trace.CostUSD)))
	}
	if len(n.Traces) != 1 || n.URL != n.Traces[0].URL {
		links = append(links, fmt.Sprintf("<%s|Open in Spanledger>", escape(n.URL)))
	}
	for len(links) > 0 && len(strings.Join(links, "\n")) > slackSection {
		links = links[:len(links)-1]
	}
	if len(links) > 0 {
		blocks = append(blocks, section(map[string]any{"type": "mrkdwn", "verbatim": true, "text": strings.Join(links, "\n")}))
	}
	return map[string]any{
		"text": escape(plain + "\n" + n.URL), "blocks": blocks,
		"mrkdwn": false, "unfurl_links": false, "unfurl_media": false,
	}
}

func pagerDutyEvent(n state.Notification, routingKey string) map[string]any {
	action := "trigger"
	if n.State == state.Resolved {
		action = "resolve"
	}
	links := []map[string]string{{"href": n.URL, "text": "Open in Spanledger"}}
	for _, trace := range n.Traces {
		links = append(links, map[string]string{"href": trace.URL, "text": "Trace " + trace.TraceID})
	}
	return map[string]any{
		"routing_key": routingKey, "event_action": action, "dedup_key": n.AlertID, "client": "Spanledger", "links": links,
		"payload": map[string]any{
			"summary":   clip(strings.TrimSpace(headline(n)+" "+n.LabelText()), pagerDutySummary),
			"source":    "spanledger/" + n.Project,
			"severity":  n.Severity,
			"timestamp": n.Timestamp,
			"class":     n.Rule, "custom_details": n,
		},
	}
}

type alertmanagerAlert struct {
	Labels       map[string]string `json:"labels"`
	Annotations  map[string]string `json:"annotations"`
	StartsAt     time.Time         `json:"startsAt"`
	EndsAt       time.Time         `json:"endsAt"`
	GeneratorURL string            `json:"generatorURL"`
}

var notInLabelName = regexp.MustCompile(`[^a-zA-Z0-9_]+`)

func alertmanagerAlerts(notifications ...state.Notification) []alertmanagerAlert {
	alerts := make([]alertmanagerAlert, len(notifications))
	for i, n := range notifications {
		alerts[i] = alertmanagerAlert{
			Labels: alertmanagerLabels(n), Annotations: annotations(n),
			StartsAt: n.StartedAt, EndsAt: n.ResolvedAt, GeneratorURL: n.URL,
		}
		if n.State == state.Firing {
			alerts[i].EndsAt = time.Now().Add(alertmanagerLease).UTC()
		}
	}
	return alerts
}

// alertmanagerLabels spells attr["a.b"] as attr_a_b, since Alertmanager refuses other names.
func alertmanagerLabels(n state.Notification) map[string]string {
	labels := map[string]string{"alertname": n.Rule, "project": n.Project, "severity": n.Severity}
	for _, name := range slices.Sorted(maps.Keys(n.Labels)) {
		safe := notInLabelName.ReplaceAllString(strings.TrimSuffix(name, `"]`), "_")
		for labels[safe] != "" {
			safe += "_"
		}
		if value := n.Labels[name]; value != "" {
			labels[safe] = value
		}
	}
	return labels
}

func annotations(n state.Notification) map[string]string {
	value, threshold := n.Numbers()
	links := make([]string, len(n.Traces))
	for i, trace := range n.Traces {
		links[i] = trace.URL
	}
	all := map[string]string{
		"summary": n.Summary, "description": n.Description, "reason": string(n.Reason),
		"value": value, "threshold": threshold, "traces": strings.Join(links, "\n"),
	}
	maps.DeleteFunc(all, func(_, text string) bool { return text == "" })
	return all
}
