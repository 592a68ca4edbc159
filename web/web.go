// Package web serves the pages. They are rendered here from the answers of packages query and alerts, load nothing
// from elsewhere, and work without their script.
package web

import (
	"cmp"
	"log/slog"
	"net/http"
	"time"

	"golang.org/x/time/rate"

	"spanledger/alerts"
	"spanledger/internal/access"
	"spanledger/query"
	"spanledger/retention"
	"spanledger/schema"
)

// policy allows the embedded files alone: no inline script or style, and no other origin.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

const maxFormBytes = 64 << 10

// Options is what the pages work with. Reader, Alerts and Keeper are required.
type Options struct {
	Reader *query.Reader
	Alerts *alerts.Manager
	Keeper *retention.Keeper
	// Gate says which project a request reaches.
	Gate access.Gate
	// DefaultProject answers requests that name none.
	DefaultProject string
	Logger         *slog.Logger
}

type site struct {
	Options
	templates  templates
	failureLog rate.Sometimes
}

// request is a request for a page of one project.
type request struct {
	*http.Request
	links
	now time.Time
}

func (r request) param(name string) string { return r.URL.Query().Get(name) }

// handler answers with a page, or with an error that explain turns into one.
type handler func(request) (page, error)

// New serves the pages, from the root of a host or of a proxy's path.
func New(options Options) http.Handler {
	options.DefaultProject = cmp.Or(options.DefaultProject, schema.DefaultProject)
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	s := &site{Options: options, templates: parseTemplates(), failureLog: rate.Sometimes{First: 10, Interval: 10 * time.Second}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /static/{file}", serveStatic)
	mux.HandleFunc("POST /signin", s.signIn)
	mux.HandleFunc("POST /signout", s.signOut)
	for pattern, handle := range map[string]handler{
		"GET /{$}":                        s.overview,
		"GET /find":                       s.find,
		"GET /traces":                     s.search,
		"GET /traces/{id}":                s.run,
		"GET /traces/{id}/diff":           s.chooseDiff,
		"GET /traces/{id}/diff/{other}":   s.diff,
		"POST /traces/{id}/pin":           s.setPin(true),
		"POST /traces/{id}/unpin":         s.setPin(false),
		"GET /sessions":                   s.sessions,
		"GET /session":                    s.session,
		"GET /evals":                      s.evalRuns,
		"GET /evals/run":                  s.evalRun,
		"GET /alerts":                     s.alerts,
		"POST /alerts/silences":           s.addSilence,
		"POST /alerts/silences/{id}/lift": s.liftSilence,
		"/":                               unknownPage,
	} {
		mux.Handle(pattern, s.serve(handle))
	}
	return secure(http.MaxBytesHandler(http.NewCrossOriginProtection().Handler(mux), maxFormBytes))
}

func (s *site) serve(handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, raw *http.Request) {
		r, ok := s.admit(w, raw)
		if !ok {
			return
		}
		answer, err := handle(r)
		if err != nil {
			answer = s.explain(r, err)
		}
		s.write(w, r, answer)
	}
}

func secure(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		next.ServeHTTP(w, r)
	})
}
