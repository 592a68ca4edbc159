package apiclient_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"spanledger/internal/apiclient"
)

func TestClient(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Method != http.MethodPost {
			http.Error(w, `{"detail": "no such thing"}`, http.StatusNotFound)
			return
		}
		fmt.Fprintf(w, "[%q, %s]", r.URL, body)
	}))
	defer server.Close()
	address := strings.TrimPrefix(server.URL, "http://")
	client, err := apiclient.New(apiclient.Flags{API: "ann:hunter2@" + address + "/ledger/", Project: "p"})
	if err != nil {
		t.Fatal(err)
	}

	var echo [2]string
	err = client.Do(t.Context(), http.MethodPost, "/things", nil, "hello", &echo)
	if want := [2]string{"/ledger/api/v1/things?project=p", "hello"}; err != nil || echo != want {
		t.Errorf("got %q and %v, want %q", echo, err, want)
	}

	refusal, _ := errors.AsType[*apiclient.Error](client.Get(t.Context(), "/things", nil, nil))
	if refusal == nil || *refusal != (apiclient.Error{Status: http.StatusNotFound, Detail: "no such thing"}) {
		t.Errorf("got %v", refusal)
	}

	server.Close()
	message := fmt.Sprint(client.Get(t.Context(), "/things", nil, nil))
	if !strings.Contains(message, "cannot reach the API at") || !strings.Contains(message, address) || strings.Contains(message, "hunter2") {
		t.Errorf("a stopped server gives %q", message)
	}
}
