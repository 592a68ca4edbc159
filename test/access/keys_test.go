package access_test

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	coltrace "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"spanledger/internal/access"
	"spanledger/internal/app"
	"spanledger/internal/database"
	"spanledger/pipeline/otlp"
)

const someTrace = "0123456789abcdef0123456789abcdef"

func (s *service) sendGRPC(key, text string) codes.Code {
	conn := must(grpc.NewClient(s.grpc, grpc.WithTransportCredentials(credentials.NewTLS(s.trust))))
	defer conn.Close()
	var request coltrace.ExportTraceServiceRequest
	must(0, proto.Unmarshal(must(new(otlp.Transcoder).Traces([]byte(text))), &request))
	ctx := s.Context()
	if key != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+key)
	}
	_, err := coltrace.NewTraceServiceClient(conn).Export(ctx, &request)
	return status.Code(err)
}

func TestAKeysLife(t *testing.T) {
	s := newService(t)
	config := s.configure("access: {require_keys: true}")
	if err := app.Up(t.Context(), config, false, io.Discard); err == nil || !strings.Contains(err.Error(), "spanledger keys create") {
		t.Fatalf("starting without a key gave %v", err)
	}
	read := access.NewSecret()
	t.Setenv("SPANLEDGER_KEY", read+"\r\n")
	register := []string{"create", "--from-env", "--project", "shop", "--scope", "read"}
	must(s.keys(register...))
	s.start(config)

	ingest := s.newKey("shop", "ingest")
	for key, want := range map[string]codes.Code{
		ingest: codes.OK, read: codes.PermissionDenied, "": codes.Unauthenticated, access.NewSecret(): codes.Unauthenticated,
	} {
		if got := s.sendGRPC(key, run(someTrace, "by-grpc")); got != want {
			t.Errorf("gRPC with %q gives %v, want %v", key, got, want)
		}
	}
	s.expect(401, "sending without a key", s.send("", run(someTrace, "x")))
	s.expect(403, "sending with a read key", s.send(read, run(someTrace, "x")))

	show := []string{"trace", someTrace, "--api", "https://" + s.api}
	if _, err := s.command(show...); err == nil || !strings.Contains(err.Error(), "--ca-file") {
		t.Errorf("an unknown authority gives %v", err)
	}
	if out, err := s.command(append(show, "--ca-file", s.cert.CertFile)...); !strings.Contains(out, "by-grpc") {
		t.Errorf("the command printed %q, %v", out, err)
	}

	conn := must(database.Open(t.Context(), s.dsn))
	defer conn.Close()
	var stored string
	must(0, conn.QueryRow(t.Context(), "SELECT toString(groupArray(tuple(*))) FROM api_keys").Scan(&stored))
	list := must(s.keys("list"))
	if strings.Contains(stored+list, read[3:]) || strings.Count(list, "active") != 2 {
		t.Errorf("stored %s, listed %s", stored, list)
	}

	must(s.keys("revoke", strings.Fields(strings.Split(list, "\n")[1])[0]))
	must(s.keys("revoke", ingest))
	if again := must(s.keys(register...)); !strings.Contains(again, "is revoked") {
		t.Errorf("registering a revoked key gives %q", again)
	}
	s.eventually("revoked keys are refused", func() bool { return s.send(ingest, "{}").status == 401 })
	s.expect(401, "a revoked key", s.ask(read, "GET", "/api/v1/traces", ""))
	s.expect(401, "no key, when none is left", s.ask("", "GET", "/api/v1/traces", ""))

	for _, args := range [][]string{
		{"keys", "create", "--scope", "read"}, {"keys", "list"}, {"import", "-"}, {"erase", "--user", "u"}, {"reprice", "--from", "now-1d"},
	} {
		_, err := s.command(append(args, "--project", "a b", "--config", s.settings)...)
		if err == nil || !strings.Contains(err.Error(), "no project name") {
			t.Errorf("%v takes a bad project: %v", args, err)
		}
	}
}

func TestLoopbackNeedsNoKeyAndPagesSignIn(t *testing.T) {
	s := newService(t)
	s.start(s.configure(""))
	s.expect(200, "sending", s.send("", run(someTrace, "open")))
	s.expect(200, "reading", s.ask("", "GET", "/traces/"+someTrace, ""))
	for _, header := range [][]string{{"Origin", "https://other.example"}, {"Origin", "null"}, {"Host", "rebound.example"}} {
		s.expect(403, "a page that sends", s.send("", run(someTrace, "x"), header...))
		s.expect(403, "a page that reads", s.ask("", "GET", "/api/v1/traces", "", header...))
		s.expect(403, "a page that reads pages", s.ask("", "GET", "/traces", "", header...))
		s.expect(403, "a page that writes", s.ask("", "POST", "/alerts/silences", "for=1h", header...))
	}

	key, link := s.newKey("shop", "admin"), "traces?project=shop&q=a+b"
	form := s.expect(401, "a stale cookie", s.ask("", "GET", "/"+link, "", "Cookie", access.Cookie+"="+access.NewSecret()))
	if !strings.Contains(form.body, `name="next" value="traces?project=shop&amp;q=a&#43;b"`) {
		t.Errorf("the form forgets the link: %s", form.body)
	}
	s.expect(401, "a wrong key", s.ask("", "POST", "/signin", "key=wrong"))
	var cookie *http.Cookie
	for _, next := range []string{link, "//other.example", `\\other.example`, "https://other.example"} {
		signedIn := s.expect(303, "signing in", s.ask("", "POST", "/signin", url.Values{"key": {key + " "}, "next": {next}}.Encode()))
		cookie = must(http.ParseSetCookie(signedIn.header.Get("Set-Cookie")))
		if signedIn.header.Get("Location") != "./"+next || !cookie.HttpOnly || !cookie.Secure || cookie.SameSite != http.SameSiteLaxMode {
			t.Errorf("signing in answers %v", signedIn.header)
		}
	}
	jar := []string{"Cookie", cookie.Name + "=" + cookie.Value}
	s.expect(200, "the link", s.ask("", "GET", "/"+link, "", jar...))
	s.expect(404, "another project's run", s.ask("", "GET", "/traces/"+someTrace, "", jar...))
	s.expect(404, "its download", s.ask("", "GET", "/api/v1/traces/"+someTrace+"/export", "", jar...))
	if out := s.ask("", "POST", "/signout", "", jar...); must(http.ParseSetCookie(out.header.Get("Set-Cookie"))).MaxAge >= 0 {
		t.Errorf("signing out answers %v", out.header)
	}
}

func TestAKeysProjectDecidesTheTopic(t *testing.T) {
	cluster := must(kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "otlp_spans", "otlp_logs", "shop_spans")))
	t.Cleanup(cluster.Close)
	s := newService(t)
	s.start(s.configure("kafka: {brokers: ['" + cluster.ListenAddrs()[0] + "'], projects: [{project: shop, topic: shop_spans}]}"))
	key := s.newKey("shop", "admin")
	s.expect(200, "sending", s.send(key, run(someTrace, "by-kafka")))

	consumer := must(kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.ConsumeTopics("otlp_spans", "shop_spans")))
	defer consumer.Close()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	if records := consumer.PollFetches(ctx).Records(); len(records) != 1 || records[0].Topic != "shop_spans" {
		t.Errorf("the topics hold %v", records)
	}
	s.eventually("the run is stored", func() bool { return s.ask(key, "GET", "/api/v1/traces/"+someTrace, "").status == 200 })
	for _, project := range []string{"default", "alpha"} {
		s.expect(404, project, s.ask("", "GET", "/api/v1/traces/"+someTrace+"?project="+project, ""))
	}
}
