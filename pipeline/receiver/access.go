package receiver

import (
	"context"
	"net/http"
	"net/url"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"spanledger/internal/access"
	"spanledger/schema"
)

// sender is what a request's headers say about where it comes from.
type sender struct {
	source, authorization, host string
	// browser is set by an Origin, which browsers add to every POST. No page is served here, so any is foreign.
	browser bool
}

func httpSender(request *http.Request) sender {
	return sender{sourceHTTP, request.Header.Get("Authorization"), request.Host, request.Header["Origin"] != nil}
}

func grpcSender(ctx context.Context) sender {
	first := func(name string) string { return append(metadata.ValueFromIncomingContext(ctx, name), "")[0] }
	return sender{sourceGRPC, first("authorization"), first(":authority"), first("origin") != ""}
}

// admit finds a sender's project, before any of its data is read.
func (r *Receiver) admit(ctx context.Context, from sender) (project string, refusal *access.Refusal) {
	secret := access.Bearer(from.authorization)
	switch {
	case from.browser:
		refusal = &access.Refusal{Status: http.StatusForbidden, Reason: "requests from web pages are not accepted"}
	case secret == "" && !r.Gate.Required && !isThisMachine(from.host):
		refusal = &access.Refusal{Status: http.StatusForbidden, Reason: "without a key, send to localhost or 127.0.0.1"}
	default:
		project, refusal = r.Gate.Admit(ctx, access.Request{Secret: secret, Scope: access.Ingest, DefaultProject: schema.DefaultProject})
	}
	if refusal != nil {
		r.answers.WithLabelValues(from.source, "refused").Inc()
	}
	return project, refusal
}

// isThisMachine also takes the names that containers have for their host, which no web site can own.
func isThisMachine(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	return access.IsLoopback(host) || name == "host.docker.internal" || name == "host.containers.internal"
}

func statusOf(refusal *access.Refusal) *status.Status {
	switch refusal.Status {
	case http.StatusUnauthorized:
		return status.New(codes.Unauthenticated, refusal.Reason)
	case http.StatusServiceUnavailable:
		return status.New(codes.Unavailable, refusal.Reason)
	default:
		return status.New(codes.PermissionDenied, refusal.Reason)
	}
}
