package api

import (
	"context"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/time/rate"

	"spanledger/internal/access"
)

const readyTimeout = 5 * time.Second

func addOpsRoutes(engine *gin.Engine, options Options) {
	probes := []string{http.MethodGet, http.MethodHead}
	causeLog := rate.Sometimes{Interval: 10 * time.Second}
	ok := func(c *gin.Context) { c.JSON(http.StatusOK, gin.H{"status": "ok"}) }
	engine.Match(probes, "/healthz", ok)
	engine.Match(probes, "/readyz", func(c *gin.Context) {
		ctx, cancel := context.WithTimeout(c.Request.Context(), readyTimeout)
		defer cancel()
		if err := options.Ready(ctx); err != nil {
			// The cause can name hosts and users, and this route is open to all.
			cause := err.Error()
			if options.Gate.Required {
				causeLog.Do(func() { options.Logger.Warn("not ready", "cause", err) })
				cause = "the server's log has the cause"
			}
			abort(c, problem(http.StatusServiceUnavailable, "not ready: "+cause))
			return
		}
		ok(c)
	})
	monitorsOnly := func(c *gin.Context) { pass(c, options.Gate, access.Request{Scope: access.Monitor}) }
	engine.GET("/metrics", monitorsOnly, gin.WrapH(promhttp.HandlerFor(options.Gatherer, promhttp.HandlerOpts{})))
}
