package access

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"spanledger/schema"
)

// table is stored keys that can be out of reach.
type table struct {
	sync.Mutex
	keys  []schema.Key
	down  error
	reads int
}

func (s *table) list(context.Context) ([]schema.Key, error) {
	s.Lock()
	defer s.Unlock()
	s.reads++
	return slices.Clone(s.keys), s.down
}

func (s *table) add(project string, scope Scope) string {
	secret := NewSecret()
	s.keys = append(s.keys, schema.Key{Project: project, Scopes: []string{string(scope)}, Hash: hashOf(secret)})
	return secret
}

func (s *table) keyring(t *testing.T) *Keyring {
	t.Helper()
	keys, err := LoadKeyring(t.Context(), s.list, slog.New(slog.DiscardHandler), nil)
	if err != nil {
		t.Fatal(err)
	}
	return keys
}

func statusOf(t *testing.T, gate Gate, r Request) int {
	if _, refusal := gate.Admit(t.Context(), r); refusal != nil {
		return refusal.Status
	}
	return http.StatusOK
}

func TestWhichAddressesNeedKeys(t *testing.T) {
	for address, exposed := range map[string]bool{
		"127.0.0.1:8080": false, "127.9.9.9:1": false, "[::1]:8080": false, "LocalHost:8080": false, "": false,
		":8080": true, "0.0.0.0:8080": true, "[::]:8080": true, "192.0.2.1:8080": true, "localhost.example:80": true,
		"127.0.0.1.example:80": true,
	} {
		if got := (Config{}).Exposure("", "127.0.0.1:1", address); (got != "") != exposed {
			t.Errorf("%q gives %q", address, got)
		}
		if got := (Config{RequireKeys: true}).Exposure("", address); (got != "") != (address != "") {
			t.Errorf("%q with require_keys gives %q", address, got)
		}
	}
	for public, exposed := range map[string]bool{"http://localhost:8080": false, "https://[::1]/a": false, "https://ledger.example": true} {
		if got := (Config{}).Exposure(public, "127.0.0.1:8080"); (got != "") != exposed {
			t.Errorf("%q gives %q", public, got)
		}
	}
}

func TestAnExposedServerRefusesToStartWithoutALiveKey(t *testing.T) {
	var stored table
	stored.add("a", Admin)
	stored.keys[0].Revoked = true
	exposure := Config{}.Exposure("", "0.0.0.0:8080")
	_, err := stored.keyring(t).Guard("the API", exposure)
	if err == nil || !strings.Contains(err.Error(), "spanledger keys create") || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %v", err)
	}
	if gate, err := stored.keyring(t).Guard("the API", ""); err != nil || gate.Required {
		t.Errorf("loopback gives %+v, %v", gate, err)
	}
	stored.add("a", Read)
	if gate, err := stored.keyring(t).Guard("the API", exposure); err != nil || !gate.Required {
		t.Errorf("with a key, got %+v, %v", gate, err)
	}
}

func TestAKeyBindsWhereNoneIsNeededAndCostsNoRead(t *testing.T) {
	var stored table
	read, admin := stored.add("a", Read), stored.add("a", Admin)
	gate := Gate{Keys: stored.keyring(t)}
	for request, want := range map[Request]int{
		{Scope: Admin, Project: "b"}:                 200,
		{Scope: Read, Project: "*"}:                  400,
		{Scope: Read, Secret: read, Project: "a"}:    200,
		{Scope: Read, Secret: read, Project: "b"}:    403,
		{Scope: Ingest, Secret: read}:                403,
		{Scope: Ingest, Secret: admin}:               200,
		{Scope: Monitor, Secret: admin}:              403,
		{Scope: Read, Secret: Bearer(read)}:          200,
		{Scope: Read, Secret: Bearer("Bearer ")}:     401,
		{Scope: Read, Secret: Bearer("Key " + read)}: 401,
		{Scope: Read, Secret: Bearer("Basic eDp5")}:  200,
	} {
		if got := statusOf(t, gate, request); got != want {
			t.Errorf("%+v gives %d, want %d", request, got, want)
		}
	}
	if stored.reads != 1 {
		t.Errorf("the keys were read %d times", stored.reads)
	}
}

func TestAnOutageNeitherOpensNorRefusesForGood(t *testing.T) {
	var stored table
	known, revoked := stored.add("a", Ingest), stored.add("a", Ingest)
	stored.keys[1].Revoked = true
	gate := Gate{Keys: stored.keyring(t), Required: true}
	fresh, unknown := stored.add("a", Ingest), NewSecret()
	expect := func(statuses map[string]int) {
		for secret, want := range statuses {
			if got := statusOf(t, gate, Request{Secret: secret, Scope: Ingest}); got != want {
				t.Errorf("while %v, %q gives %d, want %d", stored.down, secret, got, want)
			}
		}
	}
	stored.down = errors.New("down")
	expect(map[string]int{known: 200, fresh: 503, unknown: 503, revoked: 401, "": 401})
	stored.down = nil
	expect(map[string]int{known: 200, fresh: 200, unknown: 401, revoked: 401, "": 401})
}

func TestUnknownKeysShareTheirReads(t *testing.T) {
	var stored table
	gate := Gate{Keys: stored.keyring(t)}
	var callers sync.WaitGroup
	for range 500 {
		callers.Go(func() { statusOf(t, gate, Request{Secret: NewSecret()}) })
	}
	callers.Wait()
	if stored.reads > 50 {
		t.Errorf("500 requests caused %d reads", stored.reads)
	}
}
