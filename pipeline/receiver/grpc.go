package receiver

import (
	"errors"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/encoding"
	_ "google.golang.org/grpc/encoding/gzip" // OTLP servers must read gzip.
	protocodec "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"spanledger/pipeline/intake"
	"spanledger/pipeline/otlp"
)

const (
	sourceGRPC          = "otlp_grpc"
	concurrentGRPCReads = 4
)

var errGRPCMessage = errors.New("the gRPC message is missing, or cannot be decompressed")

// newGRPCServer declares Export as a stream, which on the wire is the same. A stream's handler runs before
// the message is read, so that a request is admitted before it takes memory.
func (r *Receiver) newGRPCServer() *grpc.Server {
	security := insecure.NewCredentials()
	if r.tls != nil {
		security = credentials.NewTLS(r.tls)
	}
	server := grpc.NewServer(
		grpc.Creds(security),
		grpc.ForceServerCodecV2(rawCodec{encoding.GetCodecV2(protocodec.Name)}),
		grpc.MaxRecvMsgSize(r.config.maxRequestBytes()),
		// A stream that waits for its turn holds one window; reading opens it to the whole message.
		grpc.StaticStreamWindowSize(64<<10),
		grpc.StaticConnWindowSize(4<<20),
		grpc.ConnectionTimeout(r.config.Timeout),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
	)
	for service, handle := range map[string]func(stream grpc.ServerStream, project string) error{
		"trace.v1.TraceService":     func(s grpc.ServerStream, project string) error { return r.serveGRPC(s, project, intake.Traces) },
		"logs.v1.LogsService":       func(s grpc.ServerStream, project string) error { return r.serveGRPC(s, project, intake.Logs) },
		"metrics.v1.MetricsService": func(s grpc.ServerStream, _ string) error { return s.SendMsg(r.ignoreMetrics(sourceGRPC)) },
	} {
		server.RegisterService(&grpc.ServiceDesc{
			ServiceName: "opentelemetry.proto.collector." + service,
			Streams: []grpc.StreamDesc{{
				StreamName: "Export",
				Handler: func(_ any, stream grpc.ServerStream) error {
					project, denied := r.admit(stream.Context(), grpcSender(stream.Context()))
					if denied != nil {
						return statusOf(denied).Err()
					}
					return handle(stream, project)
				},
			}},
		}, nil)
	}
	return server
}

func (r *Receiver) serveGRPC(stream grpc.ServerStream, project string, signal intake.Signal) error {
	answer, refusal := r.export(stream.Context(), sourceGRPC, project, signal, func(into *buffer) ([]byte, error) {
		return r.readGRPC(stream, into)
	})
	if refusal == nil {
		return stream.SendMsg(answer)
	}
	if refusal.Code() == codes.Unavailable {
		if detailed, err := refusal.WithDetails(&errdetails.RetryInfo{RetryDelay: durationpb.New(retryAfter)}); err == nil {
			refusal = detailed
		}
	}
	return refusal.Err()
}

func (r *Receiver) readGRPC(stream grpc.ServerStream, into *buffer) ([]byte, error) {
	timeout := time.After(r.config.Timeout)
	select {
	case r.grpcReads <- struct{}{}:
		defer func() { <-r.grpcReads }()
	case <-timeout:
		return nil, errBusy
	}
	message, err := receive(stream, timeout)
	if err != nil {
		return nil, err
	}
	defer message.Free()
	if err := into.reserve(message.Len()); err != nil {
		return nil, err
	}
	into.data = into.data[:message.Len()]
	message.CopyTo(into.data)
	return into.data, nil
}

// receive gives up on a stalled sender, which RecvMsg alone cannot. The read ends with the handler.
func receive(stream grpc.ServerStream, timeout <-chan time.Time) (mem.BufferSlice, error) {
	var message mem.BufferSlice
	ended := make(chan error, 1)
	go func() { ended <- stream.RecvMsg(&message) }()
	select {
	case <-timeout:
		return nil, errSlowSender
	case err := <-ended:
		switch status.Code(err) {
		case codes.OK:
			return message, nil
		case codes.ResourceExhausted:
			return nil, otlp.ErrTooLarge
		case codes.Canceled, codes.DeadlineExceeded, codes.Unavailable:
			return nil, errSlowSender
		default:
			return nil, errGRPCMessage
		}
	}
}

// rawCodec leaves requests as bytes, and writes responses as usual.
type rawCodec struct{ encoding.CodecV2 }

func (c rawCodec) Unmarshal(data mem.BufferSlice, into any) error {
	message, ok := into.(*mem.BufferSlice)
	if !ok {
		return c.CodecV2.Unmarshal(data, into)
	}
	data.Ref()
	*message = data
	return nil
}
