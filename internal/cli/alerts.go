package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"spanledger/alerts"
	"spanledger/alerts/notify"
	"spanledger/alerts/rule"
	"spanledger/api"
	"spanledger/internal/apiclient"
	"spanledger/internal/app"
)

// AlertsCmd groups the commands for alert rules.
type AlertsCmd struct {
	Check        AlertsCheckCmd        `cmd:"" help:"Report every mistake in a file's rules and receivers, with its line."`
	Backtest     AlertsBacktestCmd     `cmd:"" help:"Show when rules would have fired."`
	TestReceiver AlertsTestReceiverCmd `cmd:"" help:"Send a receiver a test alert, and resolve it."`
}

// AlertsFile names the file that holds the rules.
type AlertsFile struct {
	Config string `help:"YAML settings file." placeholder:"FILE" env:"SPANLEDGER_CONFIG"`
}

func (f AlertsFile) load() (app.Config, error) {
	if f.Config == "" {
		return app.Config{}, errNoSettings
	}
	config, err := app.LoadConfig(f.Config)
	return config, errors.Join(err, config.Alerts.Check(f.Config))
}

// AlertsCheckCmd checks a file without a database.
type AlertsCheckCmd struct {
	File       string `arg:"" optional:"" help:"The file, in place of --config."`
	AlertsFile `embed:""`
}

// Run lists the rules of a file that has no mistakes, and what is valid but easily overlooked.
func (c *AlertsCheckCmd) Run(_ context.Context, out io.Writer) error {
	config, err := AlertsFile{cmp.Or(c.File, c.Config)}.load()
	if err != nil {
		return err
	}
	var report strings.Builder
	for _, spec := range config.Alerts.Rules {
		r, _ := rule.Compile(spec, "")
		fmt.Fprintf(&report, "%s: %s rule, notifies %s\n", r.Name, r.Kind, whom(r.Notify))
	}
	if pack := config.Alerts.DefaultPack; pack.Enabled == nil || *pack.Enabled {
		fmt.Fprintf(&report, "default_pack: notifies %s\n", whom(pack.Notify))
	}
	for _, receiver := range config.Alerts.Receivers {
		if receiver.Type == notify.TypeWebhook && strings.TrimSpace(receiver.Secret) == "" {
			fmt.Fprintf(&report, "%s: the secret is empty, so requests are unsigned\n", apiclient.Printable(receiver.Name))
		}
	}
	_, err = fmt.Fprintf(out, "%sNo mistakes. Rules: %d, receivers: %d.\n", &report, len(config.Alerts.Rules), len(config.Alerts.Receivers))
	return err
}

func whom(receivers []string) string {
	return apiclient.Printable(cmp.Or(strings.Join(receivers, ", "), "nobody"))
}

// AlertsTestReceiverCmd tries a receiver from this machine.
type AlertsTestReceiverCmd struct {
	Receiver   string `arg:"" help:"The receiver's name."`
	AlertsFile `embed:""`
}

// Run fails unless the receiver takes both notifications.
func (c *AlertsTestReceiverCmd) Run(ctx context.Context, out io.Writer) error {
	config, err := c.load()
	if err != nil {
		return err
	}
	if err := config.Alerts.TestReceiver(ctx, c.Receiver, config.API.BaseURL()); err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "%s took a test alert and its resolution.\n", apiclient.Printable(c.Receiver))
	return err
}

// AlertsBacktestCmd asks the API when rules would have fired.
type AlertsBacktestCmd struct {
	Rules []string `arg:"" optional:"" sep:"none" help:"Names of rules in the file, or of running ones (default: all in the file, or with no file all running)."`
	From  string   `default:"now-7d" placeholder:"TIME" help:"RFC 3339, a date, Unix seconds or a form like now-30d (default: ${default})."`
	To    string   `placeholder:"TIME" help:"The end (default: now)."`
	JSON  bool     `name:"json" help:"Print the API's JSON, a line for each rule."`

	AlertsFile      `embed:""`
	apiclient.Flags `embed:""`
}

// Run prints each rule's notifications. Nothing is stored or sent.
func (c *AlertsBacktestCmd) Run(ctx context.Context, out io.Writer) error {
	specs, err := c.specs(ctx)
	if err != nil {
		return err
	}
	for _, spec := range specs {
		flags := c.Flags
		flags.Project = cmp.Or(c.Project, spec.Project)
		client, err := apiclient.New(flags)
		if err != nil {
			return err
		}
		spec.Project = ""
		var result alerts.Backtest
		if err := client.Do(ctx, http.MethodPost, "/alerts/backtest", nil, api.BacktestRequest{Rule: spec, From: c.From, To: c.To}, &result); err != nil {
			return fmt.Errorf("%s: %w", spec.Name, err)
		}
		if c.JSON {
			err = json.NewEncoder(out).Encode(result)
		} else {
			_, err = io.WriteString(out, backtestReport(&result))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// specs picks the rules to test. A spec with only a name stands for a running rule.
func (c *AlertsBacktestCmd) specs(ctx context.Context) (specs []rule.Spec, err error) {
	var written []rule.Spec
	if c.Config != "" {
		config, err := c.load()
		if err != nil {
			return nil, err
		}
		written = config.Alerts.Rules
	}
	for _, name := range c.Rules {
		spec := rule.Spec{Name: name}
		if i := slices.IndexFunc(written, func(s rule.Spec) bool { return s.Name == name }); i >= 0 {
			spec = written[i]
		}
		specs = append(specs, spec)
	}
	if specs != nil {
		return specs, nil
	}
	if len(written) == 0 {
		if written, err = c.runningRules(ctx); err != nil {
			return nil, err
		}
	}
	if specs = slices.DeleteFunc(written, func(s rule.Spec) bool { return s.Lag != "" }); len(specs) == 0 {
		return nil, errors.New("there are no rules to test")
	}
	return specs, nil
}

func (c *AlertsBacktestCmd) runningRules(ctx context.Context) (specs []rule.Spec, err error) {
	client, err := apiclient.New(c.Flags)
	if err != nil {
		return nil, err
	}
	var list alerts.RuleList
	err = client.Get(ctx, "/alerts/rules", nil, &list)
	for _, r := range list.Rules {
		specs = append(specs, r.Spec)
	}
	return specs, err
}

func backtestReport(result *alerts.Backtest) string {
	var report strings.Builder
	fmt.Fprintf(&report, "%s: fired %s from %s to %s\n", result.Rule, counted(int64(result.Fired), "time"),
		result.From.Format(time.RFC3339), result.To.Format(time.RFC3339))
	for _, n := range result.Notifications {
		line := strings.TrimSpace(n.Summary + "  " + n.LabelText())
		fmt.Fprintf(&report, "  %s  %-8s  %s\n", n.Timestamp.Format(time.RFC3339), n.State, apiclient.Printable(line))
	}
	if result.Cut {
		report.WriteString("  There is more than this: narrow the range or the rule.\n")
	}
	return report.String()
}
