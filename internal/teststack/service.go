package teststack

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"spanledger/internal/testrig"
	"spanledger/internal/workload"
)

// AllTime is a range that holds any test's traffic.
const AllTime = "from=2020-01-01&to=2100-01-01"

// Service is one of the binaries, which keeps its addresses over a restart.
type Service struct {
	*testrig.Process
	// URL has the health routes, and OTLP takes traces.
	URL, OTLP string

	t            testing.TB
	dir, program string
	args         []string
}

// Start runs "ingester", "api" or "up" with the YAML settings until the test ends, and returns once it is ready.
func Start(t testing.TB, command, settings string) *Service {
	t.Helper()
	addrs, err := testrig.FreeAddrs(2)
	Must(t, err)
	s := &Service{URL: "http://" + addrs[0], OTLP: "http://" + addrs[1] + "/v1/traces", t: t, dir: t.TempDir(), program: command}
	Must(t, os.WriteFile(filepath.Join(s.dir, "settings.yaml"), []byte(settings), 0o600))
	if command == "up" {
		s.program, s.args = "spanledger", []string{"up"}
	}
	s.args = append(s.args, "--config", "settings.yaml", "--http", addrs[0])
	if command != "api" {
		s.args = append(s.args, "--otlp-http", addrs[1], "--otlp-grpc", "")
	}
	s.Restart()
	t.Cleanup(func() {
		if s.Kill(); t.Failed() {
			output := s.Output()
			t.Logf("%s at %s wrote:\n%s", command, s.URL, output[max(0, len(output)-2500):])
		}
	})
	return s
}

// Restart runs the binary again after Kill or Stop.
func (s *Service) Restart() {
	s.t.Helper()
	var err error
	s.Process, err = testrig.Start(s.dir, nil, filepath.Join(os.Getenv(binVariable), s.program), s.args...)
	Must(s.t, err)
	Must(s.t, s.Await(s.t.Context(), testrig.Answers(s.URL+"/readyz")))
}

// Command runs a command of `spanledger` with the service's settings.
func (s *Service) Command(args ...string) error {
	program := filepath.Join(os.Getenv(binVariable), "spanledger")
	return testrig.Run(s.t.Context(), s.dir, program, append(args, "--config", "settings.yaml")...)
}

// Get returns the status and body of a path.
func (s *Service) Get(path string) (status int, body string) {
	s.t.Helper()
	status, body, err := exchange(s.t.Context(), http.MethodGet, s.URL+path, nil)
	Must(s.t, err)
	return status, body
}

func exchange(ctx context.Context, method, url string, protobuf io.Reader) (int, string, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, protobuf)
	if err != nil {
		return 0, "", err
	}
	if protobuf != nil {
		request.Header.Set("Content-Type", "application/x-protobuf")
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return response.StatusCode, string(body), err
}

// JSON reads a route under /api/v1/.
func (s *Service) JSON(route string, into any) error {
	s.t.Helper()
	status, body := s.Get("/api/v1/" + route)
	if status != http.StatusOK {
		return fmt.Errorf("%s answered %d: %s", route, status, body)
	}
	return json.Unmarshal([]byte(body), into)
}

// Metric adds up the series of one of the service's own metrics.
func (s *Service) Metric(name string) (sum float64) {
	s.t.Helper()
	_, body := s.Get("/metrics")
	for line := range strings.Lines(body) {
		if strings.HasPrefix(line, name+" ") || strings.HasPrefix(line, name+"{") {
			fields := strings.Fields(line)
			value, err := strconv.ParseFloat(fields[len(fields)-1], 64)
			Must(s.t, err)
			sum += value
		}
	}
	return sum
}

// Exact reports the measures that differ from the totals.
func (s *Service) Exact(totals workload.Totals) error {
	s.t.Helper()
	want := totals.Measures()
	var names, wrong []string
	for name := range want {
		names = append(names, name)
	}
	var answer struct{ Total map[string]float64 }
	if err := s.JSON("metrics?"+AllTime+"&metric="+strings.Join(names, ","), &answer); err != nil {
		return err
	}
	for name, value := range want {
		if answer.Total[name] != value {
			wrong = append(wrong, fmt.Sprintf("%s is %v, not %v", name, answer.Total[name], value))
		}
	}
	if wrong != nil {
		return fmt.Errorf("measures differ: %s", strings.Join(wrong, "; "))
	}
	return nil
}
