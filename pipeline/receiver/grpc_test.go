package receiver_test

import (
	"context"
	"testing"
	"time"

	collogs "go.opentelemetry.io/proto/otlp/collector/logs/v1"
	colmetrics "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	coltrace "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"spanledger/pipeline/intake/intaketest"
	"spanledger/schema"
)

func (s server) dial(t *testing.T) *grpc.ClientConn {
	t.Helper()
	conn, err := grpc.NewClient(s.GRPCAddr(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// export sends any bytes through the generated client, as a message's unknown fields.
func export(conn *grpc.ClientConn, data []byte, options ...grpc.CallOption) (*coltrace.ExportTraceServiceResponse, error) {
	request := &coltrace.ExportTraceServiceRequest{}
	request.ProtoReflect().SetUnknown(data)
	return coltrace.NewTraceServiceClient(conn).Export(context.Background(), request, options...)
}

func isRetryable(err error) bool {
	return status.Code(err) == codes.Unavailable && len(status.Convert(err).Details()) == 1
}

func TestGRPCAnswers(t *testing.T) {
	s := start(t, testConfig())
	conn, gzip := s.dial(t), grpc.UseCompressor("gzip")
	for name, test := range map[string]struct {
		data     []byte
		options  []grpc.CallOption
		code     codes.Code
		rejected int64
	}{
		"plain":                {data: oneSpan(0, 900<<10)},
		"gzip":                 {data: oneSpan(1, 900<<10), options: []grpc.CallOption{gzip}},
		"empty":                {},
		"partial":              {data: intaketest.Traces(intaketest.Span(2, 0), &schema.Span{}), rejected: 1},
		"undecodable":          {data: []byte("secret"), code: codes.InvalidArgument},
		"too large":            {data: oneSpan(3, 2<<20), code: codes.ResourceExhausted},
		"too large after gzip": {data: oneSpan(3, 2<<20), options: []grpc.CallOption{gzip}, code: codes.ResourceExhausted},
	} {
		response, err := export(conn, test.data, test.options...)
		partial := response.GetPartialSuccess()
		if status.Code(err) != test.code || len(status.Convert(err).Details()) > 0 ||
			partial.GetRejectedSpans() != test.rejected || (partial != nil) != (test.rejected > 0) {
			t.Errorf("%s: %v, %v", name, response, err)
		}
	}
	logs := &collogs.ExportLogsServiceRequest{}
	logs.ProtoReflect().SetUnknown(intaketest.Logs("a"))
	if _, err := collogs.NewLogsServiceClient(conn).Export(t.Context(), logs); err != nil {
		t.Error(err)
	}
	metrics := &colmetrics.ExportMetricsServiceRequest{}
	metrics.ProtoReflect().SetUnknown(oneSpan(0, 500<<10))
	if response, err := colmetrics.NewMetricsServiceClient(conn).Export(t.Context(), metrics); response.GetPartialSuccess().GetErrorMessage() == "" {
		t.Errorf("metrics: %v, %v", response, err)
	}
	intaketest.Eventually(t, "every refusal is stored", func() bool { return len(s.sink.Seen().Rejections) == 4 })
	if seen := s.sink.Seen(); len(seen.Spans) != 3 || len(seen.Logs) != 1 {
		t.Errorf("stored %+v", seen)
	}
}

func TestStalledGRPCSendersDoNotBlockOthersForGood(t *testing.T) {
	config := testConfig()
	config.Timeout = time.Second
	conn := start(t, config).dial(t)
	for range 8 {
		description := &grpc.StreamDesc{ClientStreams: true}
		if _, err := conn.NewStream(t.Context(), description, "/opentelemetry.proto.collector.trace.v1.TraceService/Export"); err != nil {
			t.Fatal(err)
		}
	}
	intaketest.Eventually(t, "a request passes", func() bool {
		_, err := export(conn, oneSpan(0, 0))
		return err == nil
	})
}
