// Package api serves the REST API and the operational routes. It holds no SQL: answers come from package query.
package api

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"runtime/debug"
	"strings"

	"github.com/gin-gonic/gin"
	"github.com/prometheus/client_golang/prometheus"

	"spanledger/internal/access"
	"spanledger/query"
	"spanledger/schema"
)

// Options is what the handlers work with. Only New needs Reader, and every other field may be left out.
type Options struct {
	Config Config
	Reader *query.Reader
	// Gate says which project a request reaches.
	Gate access.Gate
	// DefaultProject answers requests that name none.
	DefaultProject string
	// Gatherer is served at /metrics, and Registerer takes the API's own metrics.
	Gatherer   prometheus.Gatherer
	Registerer prometheus.Registerer
	// Ready says why the process should get no traffic, or nil.
	Ready   func(context.Context) error
	Logger  *slog.Logger
	Version string
	// Routes add operations to the built-in ones.
	Routes []Routes
	// Pages answers every path outside /api that no route has.
	Pages http.Handler
}

func (o Options) withDefaults() Options {
	o.Config.Listen = cmp.Or(o.Config.Listen, DefaultConfig().Listen)
	o.DefaultProject = cmp.Or(o.DefaultProject, schema.DefaultProject)
	o.Version = cmp.Or(o.Version, "dev")
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	if o.Gatherer == nil {
		o.Gatherer = prometheus.NewRegistry()
	}
	if o.Ready == nil {
		o.Ready = func(context.Context) error { return nil }
	}
	return o
}

// New serves the REST API, its OpenAPI description and the operational routes.
func New(options Options) http.Handler {
	options = options.withDefaults()
	engine := newEngine(options)
	router := newRouter(engine, options)
	h := handlers{options.Reader}
	for _, add := range append([]Routes{h.addMetrics, h.addCatalog, h.addTraces, h.addRuns, h.addEvalRuns, h.addDataset, h.addReports}, options.Routes...) {
		add(router)
	}
	if options.Pages != nil {
		engine.NoRoute(servePages(options.Pages), unknownRoute(engine))
	}
	return allowEscapedSlashes(engine)
}

func servePages(pages http.Handler) gin.HandlerFunc {
	return func(c *gin.Context) {
		if !strings.HasPrefix(c.Request.URL.Path+"/", "/api/") {
			pages.ServeHTTP(c.Writer, c.Request)
			c.Abort()
		}
	}
}

// handlers answers the built-in operations.
type handlers struct {
	reader *query.Reader
}

// Ops serves /healthz, /readyz and /metrics alone, for a process that has no REST API.
func Ops(options Options) http.Handler {
	return newEngine(options.withDefaults())
}

func newEngine(options Options) *gin.Engine {
	gin.SetMode(gin.ReleaseMode)
	engine := gin.New()
	engine.HandleMethodNotAllowed = true
	engine.Use(recoverPanics(options.Logger), forbidSniffing, refuseForeign(options.Config))
	engine.NoRoute(unknownRoute(engine))
	engine.NoMethod(wrongMethod)
	addOpsRoutes(engine, options)
	return engine
}

func recoverPanics(logger *slog.Logger) gin.HandlerFunc {
	return gin.CustomRecoveryWithWriter(nil, func(c *gin.Context, cause any) {
		logger.Error("request panicked", "route", c.FullPath(), "cause", cause, "stack", string(debug.Stack()))
		abort(c, internalProblem())
	})
}
