package receiver

import (
	"errors"
	"io"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"spanledger/pipeline/intake"
	"spanledger/pipeline/otlp"
)

const (
	sourceHTTP   = "otlp_http"
	typeProtobuf = "application/x-protobuf"
	typeJSON     = "application/json"

	pathTraces  = "/v1/traces"
	pathLogs    = "/v1/logs"
	pathMetrics = "/v1/metrics"
)

var errGzip = errors.New("the body is not valid gzip, as its Content-Encoding says")

// exchange is one HTTP request and its answer.
type exchange struct {
	http.ResponseWriter
	request *http.Request
	// path, mediaType and encoding are in their canonical forms.
	path, mediaType, encoding string
	limit                     int
	// broken is set when the connection failed, and not the data.
	broken bool
}

func (r *Receiver) serveHTTP(w http.ResponseWriter, request *http.Request) {
	x := &exchange{
		ResponseWriter: w,
		request:        request,
		path:           "/" + strings.Trim(request.URL.Path, "/"),
		encoding:       strings.ToLower(request.Header.Get("Content-Encoding")),
		limit:          r.config.maxRequestBytes(),
	}
	x.mediaType, _, _ = mime.ParseMediaType(request.Header.Get("Content-Type"))
	project, denied := r.admit(request.Context(), httpSender(request))
	if denied != nil {
		denied.Challenge(w.Header())
		x.answer(denied.Status, statusOf(denied).Proto())
		return
	}
	if code, refusal := x.check(); refusal != nil {
		r.answers.WithLabelValues(sourceHTTP, "refused").Inc()
		x.answer(code, refusal.Proto())
		return
	}
	signal := intake.Traces
	switch x.path {
	case pathMetrics:
		x.answer(http.StatusOK, r.ignoreMetrics(sourceHTTP))
		return
	case pathLogs:
		signal = intake.Logs
	}
	answer, refusal := r.export(request.Context(), sourceHTTP, project, signal, x.read)
	switch refusal.Code() {
	case codes.OK:
		x.answer(http.StatusOK, answer)
	case codes.InvalidArgument:
		x.answer(http.StatusBadRequest, refusal.Proto())
	case codes.ResourceExhausted:
		x.answer(http.StatusRequestEntityTooLarge, refusal.Proto())
	default:
		w.Header().Set("Retry-After", strconv.Itoa(int(retryAfter/time.Second)))
		x.answer(http.StatusServiceUnavailable, refusal.Proto())
	}
}

// check refuses what the headers alone rule out.
func (x *exchange) check() (int, *status.Status) {
	switch {
	case x.path != pathTraces && x.path != pathLogs && x.path != pathMetrics:
		return http.StatusNotFound, status.New(codes.NotFound, "this is an OTLP receiver: post to /v1/traces or /v1/logs")
	case x.request.Method != http.MethodPost:
		x.Header().Set("Allow", http.MethodPost)
		return http.StatusMethodNotAllowed, status.New(codes.Unimplemented, "OTLP requests are sent with POST")
	case x.mediaType != typeProtobuf && x.mediaType != typeJSON:
		return http.StatusUnsupportedMediaType,
			status.New(codes.InvalidArgument, "Content-Type must be "+typeProtobuf+" or "+typeJSON)
	case x.encoding != "" && x.encoding != "identity" && x.encoding != "gzip":
		x.Header().Set("Accept-Encoding", "gzip")
		return http.StatusUnsupportedMediaType, status.New(codes.InvalidArgument, "Content-Encoding must be gzip or absent")
	default:
		return http.StatusOK, nil
	}
}

func (x *exchange) read(into *buffer) ([]byte, error) {
	if err := x.readBody(into); err != nil {
		return nil, err
	}
	if x.mediaType == typeProtobuf {
		return into.data, nil
	}
	if err := into.charge(2 * len(into.data)); err != nil {
		return nil, err
	}
	if x.path == pathLogs {
		return into.transcoder.Logs(into.data)
	}
	return into.transcoder.Traces(into.data)
}

func (x *exchange) readBody(into *buffer) (err error) {
	if x.request.ContentLength > int64(x.limit) {
		return otlp.ErrTooLarge
	}
	expected := int(x.request.ContentLength)
	if x.encoding != "gzip" {
		err = into.fill(x, expected, x.limit)
	} else if err = into.unzipper.Reset(x); err == nil {
		err = into.fill(&into.unzipper, expected, x.limit)
	}
	switch {
	case x.broken:
		return errSlowSender
	case err == nil, errors.Is(err, errBusy), errors.Is(err, otlp.ErrTooLarge):
		return err
	default:
		return errGzip
	}
}

// Read reads the body, and notes a failure of the connection.
func (x *exchange) Read(p []byte) (int, error) {
	n, err := x.request.Body.Read(p)
	x.broken = x.broken || err != nil && !errors.Is(err, io.EOF)
	return n, err
}

// answer writes in the request's own encoding, and in JSON to whoever sent neither.
func (x *exchange) answer(code int, message proto.Message) {
	// Many senders read no answer until they have written the whole request.
	if x.request.Header.Get("Expect") == "" {
		_, _ = io.CopyN(io.Discard, x.request.Body, 2*otlp.MaxRequestBytes)
	}
	marshal, mediaType := protojson.Marshal, typeJSON
	if x.mediaType == typeProtobuf {
		marshal, mediaType = proto.Marshal, typeProtobuf
	}
	body, _ := marshal(message) // Only invalid UTF-8 could fail, and all text here is ours.
	x.Header().Set("Content-Type", mediaType)
	x.WriteHeader(code)
	_, _ = x.Write(body)
}
