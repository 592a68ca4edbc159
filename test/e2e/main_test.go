// Package e2e drives the built binaries, as a user would, against a real ClickHouse and an in-process Kafka.
package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"spanledger/internal/engine"
	"spanledger/internal/testrig"
)

// bin holds the binaries.
var bin string

func TestMain(m *testing.M) {
	engine.RunChildIfAsked()
	dir, err := os.MkdirTemp("", "spanledger-e2e-")
	if bin = dir; err == nil {
		err = testrig.Build(context.Background(), bin)
	}
	if err == nil {
		// A first download must not count against a test's patience.
		_, err = engine.Library(context.Background(), os.Stderr)
	}
	if err == nil {
		m.Run()
	}
	if err = errors.Join(err, os.RemoveAll(dir)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// server is a running `spanledger up`.
type server struct {
	*testrig.Process
	data, api, otlp, grpc string
}

// up starts `spanledger up` on the data directory, and returns once it is ready.
func up(t *testing.T, data string, args ...string) server {
	t.Helper()
	addrs, err := testrig.FreeAddrs(3)
	must(t, err)
	s := server{data: data, api: "http://" + addrs[0], otlp: "http://" + addrs[1], grpc: addrs[2]}
	s.Process, err = testrig.Start(t.TempDir(), nil, filepath.Join(bin, "spanledger"), append([]string{
		"up", "--data", data, "--http", addrs[0], "--otlp-http", addrs[1], "--otlp-grpc", addrs[2],
	}, args...)...)
	must(t, err)
	t.Cleanup(func() { _ = s.Stop() })
	must(t, s.Await(t.Context(), testrig.Answers(s.api+"/readyz")))
	return s
}

// run runs one of the binaries to its end.
func run(t *testing.T, binary string, args ...string) (stdout, stderr string, err error) {
	t.Helper()
	var out, errOut strings.Builder
	command := exec.CommandContext(t.Context(), filepath.Join(bin, binary), args...)
	command.Stdout, command.Stderr = &out, &errOut
	err = command.Run()
	return out.String(), errOut.String(), err
}

// spanledger runs a command that must succeed, and returns what it printed.
func spanledger(t *testing.T, args ...string) string {
	t.Helper()
	stdout, stderr, err := run(t, "spanledger", args...)
	if err != nil {
		t.Fatalf("spanledger %v: %v\n%s%s", args, err, stdout, stderr)
	}
	return stdout
}

func request(ctx context.Context, method, url, contentType string, body []byte) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if contentType != "" {
		req.Header.Set("Content-Type", contentType)
	}
	response, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode/100 != 2 {
		err = fmt.Errorf("%s answered %d: %s", url, response.StatusCode, answer)
	}
	return answer, err
}

// get reads a route under /api/v1/.
func (s server) get(ctx context.Context, route string, into any) error {
	answer, err := request(ctx, http.MethodGet, s.api+"/api/v1/"+route, "", nil)
	if err != nil {
		return err
	}
	return json.Unmarshal(answer, into)
}

// totals answers measures over all time.
func (s server) totals(t *testing.T, query string) map[string]float64 {
	t.Helper()
	var answer struct{ Total map[string]float64 }
	must(t, s.get(t.Context(), "metrics?from=2020-01-01&to=2100-01-01&"+query, &answer))
	return answer.Total
}

func writeFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
