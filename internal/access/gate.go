package access

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	"spanledger/schema"
)

// Cookie is where a browser keeps the key that it signed in with.
const Cookie = "spanledger_key"

// Gate admits the requests of one server. The zero value knows no keys, and asks for none.
type Gate struct {
	Keys *Keyring
	// Required turns away requests without a key. A key that is given binds either way.
	Required bool
}

// Request is what a caller shows, and asks for.
type Request struct {
	// Secret and Project are empty if the caller gave none.
	Secret, Project string
	Scope           Scope
	// DefaultProject is for a caller with neither.
	DefaultProject string
}

// Refusal is why a request was turned away. Only 503 is worth a retry.
type Refusal struct {
	Status int
	Reason string
}

func unauthorized(reason string) *Refusal { return &Refusal{http.StatusUnauthorized, reason} }
func unavailable(reason string) *Refusal  { return &Refusal{http.StatusServiceUnavailable, reason} }

// Admit is the one place that decides whose data a request reaches.
func (g Gate) Admit(ctx context.Context, r Request) (project string, refusal *Refusal) {
	if r.Secret == "" && g.Required {
		return "", unauthorized("a key is needed: send `Authorization: Bearer KEY`, or give commands --key or SPANLEDGER_KEY")
	}
	if err := schema.CheckProject(r.Project); r.Project != "" && err != nil {
		return "", &Refusal{http.StatusBadRequest, "project: " + err.Error()}
	}
	if r.Secret == "" {
		return cmp.Or(r.Project, r.DefaultProject), nil
	}
	key, refusal := g.Keys.find(ctx, r.Secret)
	switch {
	case refusal != nil:
		return "", refusal
	case !allows(key, r.Scope):
		return "", &Refusal{http.StatusForbidden, fmt.Sprintf("this needs a key with the %s scope", r.Scope)}
	case r.Project != "" && r.Project != key.Project:
		return "", &Refusal{http.StatusForbidden, fmt.Sprintf("the key is for the project %s, and no other", key.Project)}
	}
	return key.Project, nil
}

// Bearer is the key in an Authorization header. Basic credentials are a proxy's. Anything else is returned whole, so
// that a garbled key is refused, and not taken for no key.
func Bearer(header string) string {
	scheme, secret, _ := strings.Cut(strings.TrimSpace(header), " ")
	switch {
	case strings.EqualFold(scheme, "Basic"):
		return ""
	case strings.EqualFold(scheme, "Bearer") && secret != "":
		return strings.TrimSpace(secret)
	}
	return header
}

// SecretOf is the key in a request's Authorization header or else, if the cookie may be used, in that.
func SecretOf(r *http.Request, orCookie bool) string {
	secret := Bearer(r.Header.Get("Authorization"))
	if cookie, err := r.Cookie(Cookie); secret == "" && orCookie && err == nil {
		return cookie.Value
	}
	return secret
}

// Challenge sets the headers that go with a refusal.
func (r *Refusal) Challenge(header http.Header) {
	switch r.Status {
	case http.StatusUnauthorized:
		header.Set("WWW-Authenticate", `Bearer realm="Spanledger"`)
	case http.StatusServiceUnavailable:
		header.Set("Retry-After", "1")
	}
}

type confinedKey struct{}

// Confine notes whether a request came with a key, and so must not see what concerns other projects too.
func Confine(ctx context.Context, r Request) context.Context {
	return context.WithValue(ctx, confinedKey{}, r.Secret != "")
}

// Confined reports what Confine noted.
func Confined(ctx context.Context) bool { return ctx.Value(confinedKey{}) == true }
