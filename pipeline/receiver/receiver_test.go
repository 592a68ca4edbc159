package receiver_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	coltrace "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/proto"

	"spanledger/pipeline/intake"
	"spanledger/pipeline/intake/intaketest"
	"spanledger/pipeline/receiver"
	"spanledger/schema"
)

const (
	protobuf = "application/x-protobuf"
	json     = "application/json"
)

type server struct {
	*receiver.Receiver
	sink *intaketest.Sink
	stop func()
}

func testConfig() receiver.Config {
	config := receiver.DefaultConfig()
	config.HTTP, config.GRPC, config.MaxRequestMB, config.MemoryMB = "127.0.0.1:0", "127.0.0.1:0", 1, 3
	return config
}

func start(t *testing.T, config receiver.Config) server {
	t.Helper()
	sink := &intaketest.Sink{}
	r := receiver.New(config, sink, slog.New(slog.DiscardHandler), prometheus.NewRegistry())
	if err := errors.Join(config.Validate(), r.Listen()); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- r.Run(ctx) }()
	stop := sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(stop)
	return server{r, sink, stop}
}

type answer struct {
	code   int
	header http.Header
	body   string
}

func (s server) send(method, path, mediaType string, body []byte, headers ...string) answer {
	request, _ := http.NewRequestWithContext(context.Background(), method, "http://"+s.HTTPAddr()+path, bytes.NewReader(body))
	request.Close = true
	request.Header.Set("Content-Type", mediaType)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return answer{body: err.Error()}
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, string(text)}
}

func (s server) post(mediaType string, body []byte, headers ...string) answer {
	return s.send(http.MethodPost, "/v1/traces", mediaType, body, headers...)
}

func zipped(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(data)
	_ = w.Close()
	return out.Bytes()
}

func oneSpan(n, size int) []byte { return intaketest.Traces(intaketest.Span(n, size)) }

func TestHTTPAcceptsEveryEncoding(t *testing.T) {
	s := start(t, testConfig())
	for i, test := range []struct {
		got             answer
		mediaType, body string
	}{
		{s.post(protobuf, oneSpan(0, 900<<10)), protobuf, ""},
		{s.post(protobuf, zipped(oneSpan(1, 900<<10)), "Content-Encoding", "GZIP"), protobuf, ""},
		{s.post("Application/JSON; charset=utf-8", []byte(intaketest.TracesJSON(2))), json, "{}"},
		{s.post(json, zipped([]byte(intaketest.TracesJSON(3))), "Content-Encoding", "gzip"), json, "{}"},
		{s.post(protobuf, nil), protobuf, ""},
		{s.post(json, []byte("{}")), json, "{}"},
		{s.send(http.MethodPost, "/v1/logs", protobuf, intaketest.Logs("a")), protobuf, ""},
		{s.send(http.MethodPost, "//v1/logs", json, []byte(intaketest.LogsJSON("b"))), json, "{}"},
	} {
		if test.got.code != http.StatusOK || test.got.header.Get("Content-Type") != test.mediaType || test.got.body != test.body {
			t.Errorf("request %d: %+v", i, test.got)
		}
	}
	if seen := s.sink.Seen(); len(seen.Spans) != 4 || len(seen.Logs) != 2 || seen.Projects[schema.DefaultProject] != 6 || seen.Rejections != nil {
		t.Errorf("stored %+v", seen)
	}
	if got := s.send(http.MethodPost, "/v1/metrics", json, []byte("{}")); got.code != http.StatusOK || !strings.Contains(got.body, "errorMessage") {
		t.Errorf("metrics: %+v", got)
	}
}

func TestHTTPPartialSuccess(t *testing.T) {
	got := start(t, testConfig()).post(protobuf, intaketest.Traces(intaketest.Span(0, 0), &schema.Span{}))
	var response coltrace.ExportTraceServiceResponse
	if err := proto.Unmarshal([]byte(got.body), &response); err != nil || got.code != http.StatusOK ||
		response.PartialSuccess.GetRejectedSpans() != 1 || !strings.Contains(response.PartialSuccess.GetErrorMessage(), "trace id") {
		t.Errorf("%+v", got)
	}
}

func TestHTTPRefusals(t *testing.T) {
	s := start(t, testConfig())
	good, large := oneSpan(0, 0), oneSpan(0, 2<<20)
	for name, test := range map[string]struct {
		got  answer
		code int
	}{
		"not protobuf":         {s.post(protobuf, []byte("secret")), http.StatusBadRequest},
		"not JSON":             {s.post(json, []byte("secret")), http.StatusBadRequest},
		"not gzip":             {s.post(protobuf, good, "Content-Encoding", "gzip"), http.StatusBadRequest},
		"gzip cut short":       {s.post(protobuf, zipped(good)[:30], "Content-Encoding", "gzip"), http.StatusBadRequest},
		"too large":            {s.post(protobuf, large), http.StatusRequestEntityTooLarge},
		"too large after gzip": {s.post(protobuf, zipped(large), "Content-Encoding", "gzip"), http.StatusRequestEntityTooLarge},
		"a web page":           {s.post(protobuf, good, "Origin", "http://localhost:3000"), http.StatusForbidden},
		"a sandboxed page":     {s.post(protobuf, good, "Origin", "null"), http.StatusForbidden},
		"a form":               {s.post("text/plain", good), http.StatusUnsupportedMediaType},
		"brotli":               {s.post(protobuf, good, "Content-Encoding", "br"), http.StatusUnsupportedMediaType},
		"GET":                  {s.send(http.MethodGet, "/v1/traces", protobuf, nil), http.StatusMethodNotAllowed},
		"no such path":         {s.send(http.MethodPost, "/", protobuf, good), http.StatusNotFound},
	} {
		var body status.Status
		explained := strings.Contains(test.got.body, `"message"`) || proto.Unmarshal([]byte(test.got.body), &body) == nil && body.Message != ""
		if test.got.code != test.code || !explained || strings.Contains(test.got.body, "secret") {
			t.Errorf("%s: %+v", name, test.got)
		}
	}
	if seen := s.sink.Seen(); len(seen.Spans) > 0 || len(seen.Rejections) != 6 {
		t.Errorf("stored %+v", seen)
	}
}

func TestAnswersWaitForStorageAndSurviveShutdown(t *testing.T) {
	s := start(t, testConfig())
	s.sink.Storage.Shut()
	outcomes := make(chan error, 2)
	go func() {
		if got := s.post(protobuf, oneSpan(0, 0)); got.code != http.StatusOK {
			outcomes <- fmt.Errorf("%+v", got)
		} else {
			outcomes <- nil
		}
	}()
	client := s.dial(t)
	go func() {
		_, err := export(client, oneSpan(1, 0))
		outcomes <- err
	}()
	intaketest.Eventually(t, "both wait", func() bool { return s.sink.Storage.Waiting() == 2 })
	go s.stop()
	intaketest.Eventually(t, "no more is taken", func() bool { return s.send(http.MethodGet, "/", json, nil).code == 0 })
	if len(outcomes) > 0 {
		t.Fatal("answered before the data was durable")
	}
	s.sink.Storage.Open()
	if err := errors.Join(<-outcomes, <-outcomes); err != nil {
		t.Error(err)
	}
}

func TestASlowOrFailingSinkIsRetryable(t *testing.T) {
	config := testConfig()
	config.Timeout = 500 * time.Millisecond
	for name, breakSink := range map[string]func(*intaketest.Sink){
		"full":    func(s *intaketest.Sink) { s.Admission.Shut() },
		"slow":    func(s *intaketest.Sink) { s.Storage.Shut() },
		"closed":  func(s *intaketest.Sink) { s.Admission.Fail(intake.ErrClosed) },
		"failing": func(s *intaketest.Sink) { s.Storage.Fail(errors.New("secret")) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t, config)
			breakSink(s.sink)
			got := s.post(protobuf, oneSpan(0, 0))
			if got.code != http.StatusServiceUnavailable || got.header.Get("Retry-After") != "1" || strings.Contains(got.body, "secret") {
				t.Errorf("%+v", got)
			}
			if _, err := export(s.dial(t), oneSpan(0, 0)); !isRetryable(err) {
				t.Error(err)
			}
		})
	}
}

func TestOverloadIsRefusedAndThenPasses(t *testing.T) {
	byCount := testConfig()
	byCount.MemoryMB, byCount.MaxRequests = 100, 3
	for _, config := range []receiver.Config{testConfig(), byCount} {
		s := start(t, config)
		s.sink.Admission.Shut()
		body := oneSpan(0, 900<<10)
		codes := make(chan int)
		for range 10 {
			go func() { codes <- s.post(protobuf, body).code }()
		}
		for range 7 {
			if code := <-codes; code != http.StatusServiceUnavailable {
				t.Errorf("past the limit: %d", code)
			}
		}
		if _, err := export(s.dial(t), body); !isRetryable(err) {
			t.Errorf("past the limit: %v", err)
		}
		s.sink.Admission.Open()
		for range 3 {
			if code, next := <-codes, s.post(protobuf, nil).code; code != http.StatusOK || next != http.StatusOK {
				t.Errorf("within the limit: %d, then %d", code, next)
			}
		}
	}
}

func TestAnInterruptedUploadIsNoRejection(t *testing.T) {
	s := start(t, testConfig())
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", s.HTTPAddr())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_, _ = fmt.Fprintf(conn, "POST /v1/traces HTTP/1.1\r\nHost: localhost\r\nContent-Type: %s\r\nContent-Length: 100\r\n\r\n{", json)
	_ = conn.(*net.TCPConn).CloseWrite()
	if got, _ := io.ReadAll(conn); !bytes.HasPrefix(got, []byte("HTTP/1.1 503")) || s.sink.Seen().Rejections != nil {
		t.Errorf("%s, stored %+v", got, s.sink.Seen())
	}
}

func TestATakenPortIsOneLine(t *testing.T) {
	config := testConfig()
	config.GRPC = start(t, config).GRPCAddr()
	err := receiver.New(config, nil, nil, prometheus.NewRegistry()).Listen()
	if want := "cannot listen for OTLP/gRPC on " + config.GRPC + ": bind: address already in use"; err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
}
