package web

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"spanledger/internal/access"
)

const signInLifetime = 7 * 24 * time.Hour

// signInView is the form that takes a key.
type signInView struct {
	links
	// Next is where to go afterwards, from the overview.
	Next, Mistake string
	// HasCookie offers to forget the key, after which loopback needs none.
	HasCookie bool
}

// admit returns the request within its project, or answers with why not. Reading needs read, and a form admin.
func (s *site) admit(w http.ResponseWriter, raw *http.Request) (r request, ok bool) {
	asked := access.Request{
		Secret: access.SecretOf(raw, true), Project: raw.URL.Query().Get("project"), Scope: access.Admin, DefaultProject: s.DefaultProject,
	}
	next := ""
	if raw.Method == http.MethodGet || raw.Method == http.MethodHead {
		asked.Scope, next = access.Read, strings.TrimPrefix(raw.URL.RequestURI(), "/")
	}
	project, refusal := s.Gate.Admit(raw.Context(), asked)
	r = request{raw.WithContext(access.Confine(raw.Context(), asked)), linksFrom(raw.URL, cmp.Or(project, s.DefaultProject)), time.Now()}
	switch {
	case refusal == nil:
	case refusal.Status == http.StatusBadRequest:
		s.write(w, r, s.explain(r, &problem{refusal.Status, "That did not work", refusal.Reason}))
	case asked.Secret == "":
		s.askForKey(w, raw, next, &access.Refusal{Status: refusal.Status})
	default:
		s.askForKey(w, raw, next, refusal)
	}
	return r, refusal == nil
}

// askForKey shows the form without the layout, which would tell how ingestion is going.
func (s *site) askForKey(w http.ResponseWriter, raw *http.Request, next string, refusal *access.Refusal) {
	refusal.Challenge(w.Header())
	view := signInView{linksFrom(raw.URL, ""), next, refusal.Reason, len(raw.CookiesNamed(access.Cookie)) > 0}
	s.write(w, request{Request: raw}, page{status: refusal.Status, template: "signin", part: "signin", View: view})
}

func (s *site) signIn(w http.ResponseWriter, raw *http.Request) {
	secret, next := strings.TrimSpace(raw.PostFormValue("key")), raw.PostFormValue("next")
	gate := access.Gate{Keys: s.Gate.Keys, Required: true}
	if _, refusal := gate.Admit(raw.Context(), access.Request{Secret: secret, Scope: access.Read}); refusal != nil {
		s.askForKey(w, raw, next, refusal)
		return
	}
	setKey(w, raw, secret)
	// Whatever next holds, an address that starts with ./ stays on this host.
	s.write(w, request{Request: raw}, page{redirect: "./" + next})
}

func (s *site) signOut(w http.ResponseWriter, raw *http.Request) {
	setKey(w, raw, "")
	s.write(w, request{Request: raw}, page{redirect: "./"})
}

// setKey stores a key in the browser, or with none removes it. The cookie has no path, and so takes a proxy's from
// /signin. It is Lax, so that a link in a notification opens without another sign-in.
func setKey(w http.ResponseWriter, raw *http.Request, secret string) {
	cookie := &http.Cookie{
		Name: access.Cookie, Value: secret, MaxAge: int(signInLifetime.Seconds()), HttpOnly: true, SameSite: http.SameSiteLaxMode,
		// The Origin shows TLS that ends at a proxy.
		Secure: raw.TLS != nil || strings.HasPrefix(raw.Header.Get("Origin"), "https://"),
	}
	if secret == "" {
		cookie.MaxAge = -1
	}
	http.SetCookie(w, cookie)
}
