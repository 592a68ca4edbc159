package api_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"spanledger/api"
	"spanledger/internal/chtest"
	"spanledger/internal/testdb"
	"spanledger/query"
	"spanledger/schema"
	"spanledger/store"
)

func TestMain(m *testing.M) { chtest.Main(m) }

// server is the API on a database of its own.
type server struct {
	t       *testing.T
	conn    driver.Conn
	handler http.Handler
}

func newServer(t *testing.T) server {
	t.Helper()
	conn := testdb.Open(t)
	return server{t, conn, api.New(api.Options{Reader: query.New(conn, query.Options{})})}
}

// send makes a request to localhost. Headers are pairs of a name and a value.
func send(handler http.Handler, method, target string, headers ...string) *httptest.ResponseRecorder {
	if strings.HasPrefix(target, "/") {
		target = "http://localhost:8080" + target
	}
	request := httptest.NewRequest(method, target, nil)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	recorder := httptest.NewRecorder()
	handler.ServeHTTP(recorder, request)
	return recorder
}

// route joins a path under the prefix with parameters, which are pairs of a name and a value.
func route(path string, params ...string) string {
	values := url.Values{}
	for i := 0; i < len(params); i += 2 {
		values.Set(params[i], params[i+1])
	}
	return api.Prefix + path + "?" + values.Encode()
}

// object is a decoded JSON object.
type object map[string]any

func (o object) at(key string) object {
	inner, _ := o[key].(map[string]any)
	return inner
}

func (o object) list(key string) (objects []object) {
	items, _ := o[key].([]any)
	for _, item := range items {
		objects = append(objects, item.(map[string]any))
	}
	return objects
}

func decode(t *testing.T, answer *httptest.ResponseRecorder, status int) (body object) {
	t.Helper()
	if err := json.Unmarshal(answer.Body.Bytes(), &body); err != nil || answer.Code != status {
		t.Fatalf("got %d (%v), want %d: %.500s", answer.Code, err, status, answer.Body)
	}
	return body
}

// get returns a successful answer, and checks it against the OpenAPI description.
func (s server) get(path string, params ...string) object {
	s.t.Helper()
	body := decode(s.t, send(s.handler, http.MethodGet, route(path, params...)), http.StatusOK)
	checkAgainstSpec(s.t, s.handler, api.Prefix+path, body)
	return body
}

// has compares the keys that want names, as JSON.
func has(t *testing.T, got, want object) {
	t.Helper()
	encoded, _ := json.Marshal(want)
	var wanted object
	if err := json.Unmarshal(encoded, &wanted); err != nil {
		t.Fatal(err)
	}
	for key, value := range wanted {
		if !reflect.DeepEqual(got[key], value) {
			t.Errorf("%s is %.300s, want %.300s", key, fmt.Sprint(got[key]), fmt.Sprint(value))
		}
	}
}

func (s server) write(project string, traces ...*schema.Trace) {
	s.t.Helper()
	rows := store.NewTraceRows()
	for _, trace := range traces {
		rows.Append(project, trace, store.Revision{Facts: 1})
	}
	if err := store.New(s.conn).WriteTraces(s.t.Context(), rows); err != nil {
		s.t.Fatal(err)
	}
}

// summary makes a trace of calls that all take the second after start.
func summary(id byte, start time.Time, context schema.Context, calls ...schema.Call) *schema.Trace {
	trace := &schema.Trace{
		ID: schema.TraceID{id}, Start: start.UnixNano(), End: start.Add(time.Second).UnixNano(), Context: context, Calls: calls,
	}
	for i := range calls {
		calls[i].Context, calls[i].Start, calls[i].End = context, trace.Start, trace.End
	}
	return trace
}

func modelCall(model string, input int64, cost schema.Money, flags schema.CallFlags) schema.Call {
	return schema.Call{Kind: schema.CallLLM, Provider: "acme", Model: model, Usage: schema.Usage{Input: input}, Cost: cost, Flags: flags}
}
