// Package kafka consumes OTLP records into a sink, and produces them from the receiver.
package kafka

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"spanledger/internal/tlsconfig"
	"spanledger/pipeline/intake"
	"spanledger/schema"
)

// Where a new group starts.
const (
	StartEarliest = "earliest"
	StartLatest   = "latest"
)

// Config holds the settings of both the consumer and the producer.
type Config struct {
	Brokers    []string         `yaml:"brokers" help:"Kafka brokers as host:port. Without any, OTLP feeds the pipeline directly."`
	Topic      string           `yaml:"topic" help:"Topic of OTLP spans, as protobuf or JSON."`
	LogsTopic  string           `yaml:"logs_topic" help:"Topic of OTLP logs. It need not exist; empty turns it off."`
	Projects   []ProjectTopics  `yaml:"projects" help:"Topics of other projects than the default one."`
	Group      string           `yaml:"group" help:"Consumer group that the ingesters share."`
	Start      string           `yaml:"start" help:"Where a new group starts: earliest or latest."`
	Partitions int32            `yaml:"partitions" help:"Partitions of a topic that the receiver has to create."`
	TLS        tlsconfig.Config `yaml:"tls" help:"TLS to the brokers."`
	SASL       SASL             `yaml:"sasl" help:"Authentication to the brokers."`
}

// ProjectTopics gives a project its own topics.
type ProjectTopics struct {
	Project   string `yaml:"project" help:"Project that owns everything on these topics."`
	Topic     string `yaml:"topic" help:"Topic of its OTLP spans."`
	LogsTopic string `yaml:"logs_topic" help:"Topic of its OTLP logs, if any."`
}

// SASL holds credentials. The zero value is no authentication.
type SASL struct {
	Mechanism string `yaml:"mechanism" help:"PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512."`
	Username  string `yaml:"username" help:"SASL user."`
	Password  string `yaml:"password" help:"SASL password." secret:"true"`
}

// DefaultConfig names the topics that the OpenTelemetry Collector writes to, and no broker.
func DefaultConfig() Config {
	return Config{Topic: "otlp_spans", LogsTopic: "otlp_logs", Group: "spanledger", Start: StartEarliest, Partitions: 6}
}

// Enabled reports whether any broker is set.
func (c Config) Enabled() bool { return len(c.seeds()) > 0 }

// seeds also takes the comma-separated form in which Kafka's own tools are given brokers.
func (c Config) seeds() []string {
	return strings.Fields(strings.ReplaceAll(strings.Join(c.Brokers, " "), ",", " "))
}

// Validate checks the settings without connecting.
func (c Config) Validate() error {
	for _, seed := range c.seeds() {
		if strings.Contains(seed, "://") {
			return errors.New("brokers are host:port, with no scheme: set tls and sasl for a secured listener")
		}
	}
	switch {
	case c.Group == "":
		return errors.New("group must not be empty")
	case c.Start != StartEarliest && c.Start != StartLatest:
		return fmt.Errorf("start is %q, and must be earliest or latest", c.Start)
	case c.Partitions < 1:
		return errors.New("partitions must be at least 1")
	case slices.ContainsFunc(c.Projects, func(p ProjectTopics) bool { return p.Project == "" }):
		return errors.New("each entry of projects needs a project")
	}
	_, err := c.SASL.mechanism()
	return errors.Join(c.validateTopics(), err, c.TLS.Validate())
}

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

func (c Config) validateTopics() error {
	seen := map[string]bool{}
	for _, route := range c.Routes() {
		name := route.Topic
		if !topicName.MatchString(name) {
			return fmt.Errorf("%q is no topic name: use letters, digits, dots, dashes and underscores", name)
		}
		if err := schema.CheckProject(route.Project); err != nil {
			return fmt.Errorf("topic %s: %w", name, err)
		}
		if seen[name] {
			return fmt.Errorf("topic %s is named twice: a topic holds one signal of one project", name)
		}
		seen[name] = true
	}
	return nil
}

// Route says what a topic holds.
type Route struct {
	Topic   string
	Project string
	Signal  intake.Signal
}

// Routes lists every topic.
func (c Config) Routes() []Route {
	var routes []Route
	own := ProjectTopics{Project: schema.DefaultProject, Topic: c.Topic, LogsTopic: c.LogsTopic}
	for _, p := range append([]ProjectTopics{own}, c.Projects...) {
		routes = append(routes, Route{Topic: p.Topic, Project: p.Project, Signal: intake.Traces})
		if p.LogsTopic != "" {
			routes = append(routes, Route{Topic: p.LogsTopic, Project: p.Project, Signal: intake.Logs})
		}
	}
	return routes
}
