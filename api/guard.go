package api

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/gin-gonic/gin"

	"spanledger/internal/access"
)

// refuseForeign keeps web pages in the user's browser away from a loopback listener, which asks for no key. A page
// shows itself by its Origin or, if it has pointed its own name at 127.0.0.1, by the Host.
func refuseForeign(config Config) gin.HandlerFunc {
	if !access.IsLoopback(config.Listen) {
		return func(*gin.Context) {}
	}
	public, err := url.Parse(config.PublicURL)
	if err != nil {
		public = &url.URL{}
	}
	return func(c *gin.Context) {
		host, origin := c.Request.Host, c.GetHeader("Origin")
		switch {
		case !access.IsLoopback(host) && !strings.EqualFold(hostname(host), public.Hostname()):
			abort(c, problem(http.StatusForbidden, fmt.Sprintf(
				"the host %q is not served here: use localhost, or set api.public_url if a proxy has that name", host)))
		case origin != "" && !isOrigin(origin, host) && !isOrigin(origin, public.Host):
			abort(c, problem(http.StatusForbidden, fmt.Sprintf("pages from %q may not use this API", origin)))
		case isEmbedded(c.Request):
			abort(c, problem(http.StatusForbidden, "pages from other sites may not use this API"))
		}
	}
}

func isOrigin(origin, host string) bool {
	return strings.EqualFold(origin, "http://"+host) || strings.EqualFold(origin, "https://"+host)
}

func hostname(address string) string { return (&url.URL{Host: address}).Hostname() }

// isEmbedded reports whether another site loads the address as an image or a script, which sends no Origin.
func isEmbedded(r *http.Request) bool {
	return strings.HasSuffix(r.Header.Get("Sec-Fetch-Site"), "-site") && r.Header.Get("Sec-Fetch-Mode") != "navigate"
}

// forbidSniffing keeps a browser from reading the span text in an answer as a page or a script.
func forbidSniffing(c *gin.Context) {
	c.Header("X-Content-Type-Options", "nosniff")
}
