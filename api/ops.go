package api

import (
	"context"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const readyTimeout = 5 * time.Second

func addOpsRoutes(engine *gin.Engine, options Options) {
	probes := []string{http.MethodGet, http.MethodHead}
	ok := func(c *gin.Context) { c.JSON(http.StatusOK, gin.H{"status": "ok"}) }
	engine.Match(probes, "/healthz", ok)
	engine.Match(probes, "/readyz", func(c *gin.Context) {
		ctx, cancel := context.WithTimeout(c.Request.Context(), readyTimeout)
		defer cancel()
		if err := options.Ready(ctx); err != nil {
			abort(c, problem(http.StatusServiceUnavailable, "not ready: "+err.Error()))
			return
		}
		ok(c)
	})
	engine.GET("/metrics", gin.WrapH(promhttp.HandlerFor(options.Gatherer, promhttp.HandlerOpts{})))
}
