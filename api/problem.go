package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/gin-gonic/gin"

	"spanledger/internal/database"
	"spanledger/internal/suggest"
	"spanledger/query"
)

// statusClientClosed is nginx's code for a client that has left. Only metrics ever show it.
const statusClientClosed = 499

func problem(status int, detail string) *huma.ErrorModel {
	return &huma.ErrorModel{Status: status, Title: http.StatusText(status), Detail: detail}
}

func internalProblem() *huma.ErrorModel {
	return problem(http.StatusInternalServerError, "the request failed, and the server's log has the cause")
}

// BadParameter is the 400 answer that names a query parameter and what is wrong with it.
func BadParameter(name, message string) error { return badParameter(name, message) }

func badParameter(name, message string) *huma.ErrorModel {
	refusal := problem(http.StatusBadRequest, name+": "+message)
	refusal.Errors = []*huma.ErrorDetail{{Location: "query." + name, Message: message}}
	return refusal
}

func abort(c *gin.Context, refusal *huma.ErrorModel) {
	c.Header("Content-Type", "application/problem+json")
	c.AbortWithStatusPureJSON(refusal.Status, refusal)
}

// explain turns a handler's error into an answer. The text of an unexpected one goes only to the log.
func (r *Router) explain(ctx context.Context, operation string, err error) error {
	if known, ok := errors.AsType[huma.StatusError](err); ok {
		return known
	}
	if bad, ok := errors.AsType[*query.ParamError](err); ok {
		return badParameter(bad.Param, strings.TrimPrefix(bad.Error(), bad.Param+": "))
	}
	if limit, ok := errors.AsType[*query.LimitError](err); ok {
		return problem(http.StatusBadRequest, limit.Error())
	}
	if ctx.Err() != nil {
		return problem(statusClientClosed, "the client closed the connection")
	}
	r.failureLog.Do(func() { r.logger.Error("request failed", "operation", operation, "error", err) })
	if database.Unavailable(err) {
		return problem(http.StatusServiceUnavailable, "ClickHouse cannot be reached: try again shortly")
	}
	return internalProblem()
}

func unknownRoute(engine *gin.Engine) gin.HandlerFunc {
	return func(c *gin.Context) {
		path := c.Request.URL.Path
		abort(c, problem(http.StatusNotFound, fmt.Sprintf("there is no route %q%s", path, routeHint(path, engine.Routes()))))
	}
}

var (
	ginParameter  = regexp.MustCompile(`:(\w+)`)
	traceIDInPath = regexp.MustCompile(`[[:xdigit:]]{32}`)
)

// routeHint compares paths without the prefix, which would make all of them look alike.
func routeHint(path string, routes gin.RoutesInfo) string {
	var names []string
	paths := map[string]string{}
	for _, route := range routes {
		template := ginParameter.ReplaceAllString(route.Path, "{$1}")
		name := strings.TrimPrefix(template, Prefix)
		if _, taken := paths[name]; !taken || name != template {
			names, paths[name] = append(names, name), template
		}
	}
	asked := traceIDInPath.ReplaceAllString(strings.TrimPrefix(path, Prefix), "{id}")
	if nearest := suggest.Nearest(asked, names); nearest != "" {
		return fmt.Sprintf(" (did you mean %q?)", paths[nearest])
	}
	if spec, served := paths["/openapi.json"]; served {
		return " (" + spec + " lists them)"
	}
	return ""
}

func wrongMethod(c *gin.Context) {
	detail := fmt.Sprintf("%q takes %s, not %s", c.Request.URL.Path, c.Writer.Header().Get("Allow"), c.Request.Method)
	abort(c, problem(http.StatusMethodNotAllowed, detail))
}

// explainValidation gives huma's own refusals the form of ours: a 400 whose detail stands alone.
func explainValidation(_ huma.Context, _ string, body any) (any, error) {
	refusal, ok := body.(*huma.ErrorModel)
	if !ok || refusal.Status != http.StatusUnprocessableEntity {
		return body, nil
	}
	refusal.Status, refusal.Title = http.StatusBadRequest, http.StatusText(http.StatusBadRequest)
	var faults []string
	for _, fault := range refusal.Errors {
		fault.Value = nil // it can be the whole request body
		faults = append(faults, strings.TrimPrefix(fault.Location, "query.")+": "+fault.Message)
	}
	if len(faults) > 0 {
		refusal.Detail = strings.Join(faults, "; ")
	}
	return refusal, nil
}

// humaContext lets the interface be embedded, although it has a method named Context.
type humaContext = huma.Context

// uniformErrors makes huma write every error as JSON, and bad input as a 400.
type uniformErrors struct{ humaContext }

func (c uniformErrors) Unwrap() huma.Context { return c.humaContext }

func (c uniformErrors) Header(name string) string {
	if name == "Accept" {
		return jsonType
	}
	return c.humaContext.Header(name)
}

func (c uniformErrors) SetStatus(status int) {
	if status == http.StatusUnprocessableEntity {
		status = http.StatusBadRequest
	}
	c.humaContext.SetStatus(status)
}
