// Package access_test runs the whole service on loopback, and tries its doors.
package access_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"

	"spanledger/internal/app"
	"spanledger/internal/chtest"
	"spanledger/internal/cli"
	"spanledger/internal/testrig"
	"spanledger/internal/tlsconfig"
)

const patience = time.Minute

func TestMain(m *testing.M) { chtest.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// service is `spanledger up` under TLS, on a database of its own.
type service struct {
	*testing.T
	dsn, settings   string
	api, otlp, grpc string
	cert            testrig.Certificate
	trust           *tls.Config
	client          *http.Client
}

func newService(t *testing.T) *service {
	addrs := must(testrig.FreeAddrs(3))
	s := &service{T: t, dsn: chtest.DSN(t), api: addrs[0], otlp: addrs[1], grpc: addrs[2], cert: must(testrig.NewCertificate(t.TempDir()))}
	s.trust = must(tlsconfig.Config{Enabled: true, CAFile: s.cert.CertFile, CertFile: s.cert.CertFile, KeyFile: s.cert.KeyFile}.Build())
	s.client = &http.Client{
		Transport:     &http.Transport{TLSClientConfig: s.trust.Clone()},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return s
}

// configure writes the settings, with more of them in YAML.
func (s *service) configure(more string) app.Config {
	secure := fmt.Sprintf("tls: {cert_file: %q, key_file: %q}", s.cert.CertFile, s.cert.KeyFile)
	if !strings.Contains(more, "clickhouse:") {
		more += fmt.Sprintf("\nclickhouse: {dsn: %q}", s.dsn)
	}
	text := fmt.Sprintf("log: {level: error}\napi: {listen: %q, %s}\notlp: {http: %q, grpc: %q, %[2]s}\n%[5]s\n", s.api, secure, s.otlp, s.grpc, more)
	s.settings = filepath.Join(s.TempDir(), "settings.yaml")
	must(0, os.WriteFile(s.settings, []byte(text), 0o600))
	config := must(app.LoadConfig(s.settings))
	return must(config, config.Validate())
}

func (s *service) start(config app.Config) {
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- app.Up(ctx, config, false, io.Discard) }()
	s.Cleanup(func() {
		s.client.CloseIdleConnections()
		stop()
		if err := <-ended; err != nil {
			s.Error(err)
		}
	})
	s.eventually("the service is ready", func() bool { return len(ended) > 0 || s.ask("", "GET", "/readyz", "").status == http.StatusOK })
}

func (s *service) eventually(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatal("it never came true that " + what)
		}
	}
}

func (s *service) command(args ...string) (string, error) {
	var out bytes.Buffer
	parsed, err := must(kong.New(&cli.Spanledger{}, kong.BindTo(s.Context(), (*context.Context)(nil)), kong.BindTo(&out, (*io.Writer)(nil)))).Parse(args)
	if err == nil {
		err = parsed.Run()
	}
	return strings.TrimSpace(out.String()), err
}

func (s *service) keys(args ...string) (string, error) {
	return s.command(append(append([]string{"keys"}, args...), "--config", s.settings)...)
}

func (s *service) newKey(project, scope string) string {
	return must(s.keys("create", "--project", project, "--scope", scope))
}

type answer struct {
	status int
	header http.Header
	body   string
}

// ask sends a body as JSON if it looks so, and else as a form. Headers are pairs of a name and a value.
func (s *service) ask(key, method, target, body string, headers ...string) answer {
	if strings.HasPrefix(target, "/") {
		target = "https://" + s.api + target
	}
	request := must(http.NewRequestWithContext(s.Context(), method, target, strings.NewReader(body)))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if strings.HasPrefix(body, "{") {
		request.Header.Set("Content-Type", "application/json")
	}
	if key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := s.client.Do(request)
	if err != nil {
		return answer{body: err.Error()}
	}
	defer response.Body.Close()
	return answer{response.StatusCode, response.Header, string(must(io.ReadAll(response.Body)))}
}

func (s *service) expect(status int, what string, got answer) answer {
	s.Helper()
	if got.status != status {
		s.Errorf("%s: got %d, want %d: %.300s", what, got.status, status, got.body)
	}
	return got
}

// run is a trace of one model call, with mark in all of its text. Its attributes try to choose a project.
func run(traceID, mark string) string {
	var list []string
	for _, key := range []string{"gen_ai.request.model", "gen_ai.agent.name", "session.id", "user.id", "service.name"} {
		list = append(list, fmt.Sprintf(`{"key":%q,"value":{"stringValue":%q}}`, key, mark))
	}
	list = append(list, `{"key":"gen_ai.operation.name","value":{"stringValue":"chat"}}`,
		`{"key":"gen_ai.usage.input_tokens","value":{"intValue":"10"}}`,
		`{"key":"project","value":{"stringValue":"alpha"}}`, `{"key":"spanledger.project","value":{"stringValue":"alpha"}}`)
	end := time.Now().Add(-2 * time.Minute).UnixNano()
	return fmt.Sprintf(`{"resourceSpans":[{"resource":{"attributes":[%s]},"scopeSpans":[{"spans":[{"traceId":%q,"spanId":%q,
		"name":%q,"startTimeUnixNano":"%d","endTimeUnixNano":"%d","attributes":[%[1]s]}]}]}]}`,
		strings.Join(list, ","), traceID, traceID[:16], mark, end-1e6, end)
}

func (s *service) send(key, request string, headers ...string) answer {
	return s.ask(key, "POST", "https://"+s.otlp+"/v1/traces", request, headers...)
}
