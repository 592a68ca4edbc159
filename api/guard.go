package api

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/gin-gonic/gin"
)

// refuseForeign keeps web pages in the user's browser away from a loopback listener, which asks for no key. A page
// shows itself by its Origin or, if it has pointed its own name at 127.0.0.1, by the Host.
func refuseForeign(config Config) gin.HandlerFunc {
	if !isLoopback(hostname(config.Listen)) {
		return func(*gin.Context) {}
	}
	public, err := url.Parse(config.PublicURL)
	if err != nil {
		public = &url.URL{}
	}
	return func(c *gin.Context) {
		host, origin := c.Request.Host, c.GetHeader("Origin")
		name := hostname(host)
		switch {
		case !isLoopback(name) && !strings.EqualFold(name, public.Hostname()):
			abort(c, problem(http.StatusForbidden, fmt.Sprintf(
				"the host %q is not served here: use localhost, or set api.public_url if a proxy has that name", host)))
		case origin != "" && !isOrigin(origin, host) && !isOrigin(origin, public.Host):
			abort(c, problem(http.StatusForbidden, fmt.Sprintf("pages from %q may not use this API", origin)))
		}
	}
}

func isOrigin(origin, host string) bool {
	return strings.EqualFold(origin, "http://"+host) || strings.EqualFold(origin, "https://"+host)
}

func hostname(address string) string { return (&url.URL{Host: address}).Hostname() }

func isLoopback(name string) bool {
	return strings.EqualFold(name, "localhost") || net.ParseIP(name).IsLoopback()
}

// forbidSniffing keeps a browser from reading the span text in an answer as a page or a script.
func forbidSniffing(c *gin.Context) {
	c.Header("X-Content-Type-Options", "nosniff")
}
