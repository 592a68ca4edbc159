package api

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humagin"
	"github.com/danielgtaylor/huma/v2/negotiation"
	"github.com/gin-gonic/gin"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/time/rate"

	"spanledger/internal/access"
)

// Prefix leads the path of every REST route.
const Prefix = "/api/v1"

const (
	jsonType     = "application/json"
	projectParam = "project"
	formatParam  = "format"
)

// Routes adds operations to the API, with Route.
type Routes func(*Router)

// Router gives every operation the same handling of projects, formats and errors.
type Router struct {
	api            huma.API
	gate           access.Gate
	defaultProject string
	logger         *slog.Logger
	failureLog     rate.Sometimes
	durations      *prometheus.HistogramVec
}

func newRouter(engine *gin.Engine, options Options) *Router {
	r := &Router{
		api:            humagin.New(engine, humaConfig(options.Version)),
		gate:           options.Gate,
		defaultProject: options.DefaultProject,
		logger:         options.Logger,
		failureLog:     rate.Sometimes{First: 10, Interval: 10 * time.Second},
		durations: promauto.With(options.Registerer).NewHistogramVec(prometheus.HistogramOpts{
			Name: "spanledger_api_request_duration_seconds",
			Help: "Time taken to answer REST requests, by operation and status code.",
		}, []string{"operation", "code"}),
	}
	r.api.UseMiddleware(r.measure, r.admit)
	return r
}

// Handler answers one operation within a project. The input's tags declare its parameters and body, as in huma. An
// error from huma.Error4xx or BadParameter goes to the client as it is.
type Handler[In, Body any] func(ctx context.Context, project string, in *In) (Body, error)

type response[Body any] struct {
	ContentType string `header:"Content-Type" hidden:"true"`
	Cut         string `header:"Spanledger-Cut" hidden:"true"`
	NextCursor  string `header:"Spanledger-Next-Cursor" hidden:"true"`
	Body        Body
}

// Route adds an operation, at op.Path under Prefix and by default for GET. Every operation takes `project`, and one
// whose answer is Tabular takes `format`.
func Route[In, Body any](r *Router, op huma.Operation, handle Handler[In, Body]) {
	_, tabular := any(*new(Body)).(Tabular)
	op.Method, op.Path = cmp.Or(op.Method, http.MethodGet), Prefix+op.Path
	op = withDefaultScope(op)
	describeShared(&op, tabular)
	huma.Register(r.api, op, func(ctx context.Context, in *In) (*response[Body], error) {
		asked := ctx.Value(requestKey{}).(request)
		body, err := handle(ctx, asked.project, in)
		if err != nil {
			return nil, r.explain(ctx, op.OperationID, err)
		}
		answer := &response[Body]{ContentType: jsonType, Body: body}
		if tabular && asked.csv {
			answer.ContentType = csvType + "; charset=utf-8"
		}
		if list, ok := any(body).(partial); ok {
			cursor, cut := list.continuation()
			answer.NextCursor, answer.Cut = cursor, strconv.FormatBool(cut)
		}
		return answer, nil
	})
}

type requestKey struct{}

// request is what the parameters that all operations share ask for.
type request struct {
	project string
	csv     bool
}

func (r *Router) admit(ctx huma.Context, next func(huma.Context)) {
	c := humagin.Unwrap(ctx)
	project, ok := pass(c, r.gate, access.Request{
		Project: ctx.Query(projectParam), Scope: scopeOf(ctx.Operation()), DefaultProject: r.defaultProject,
	})
	if !ok {
		return
	}
	if refusal := checkQuery(ctx); refusal != nil {
		abort(c, refusal)
		return
	}
	asked := request{project: project, csv: wantsCSV(ctx)}
	next(uniformErrors{huma.WithValue(ctx, requestKey{}, asked)})
}

func wantsCSV(ctx huma.Context) bool {
	if format := ctx.Query(formatParam); format != "" {
		return format == "csv"
	}
	return negotiation.SelectQValueFast(ctx.Header("Accept"), []string{jsonType, csvType}) == csvType
}

func (r *Router) measure(ctx huma.Context, next func(huma.Context)) {
	began := time.Now()
	next(ctx)
	code := strconv.Itoa(humagin.Unwrap(ctx).Writer.Status())
	r.durations.WithLabelValues(ctx.Operation().OperationID, code).Observe(time.Since(began).Seconds())
}
