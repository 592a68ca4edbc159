package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"spanledger/schema"
)

// InstrumentationReport says what each service's spans fail to tell, and how to fix that.
type InstrumentationReport struct {
	Services []ServiceReport `json:"services"`
}

// ServiceReport is one service's part of the report.
type ServiceReport struct {
	Service          OptionalText           `json:"service"`
	Instrumentations []Instrumentation      `json:"instrumentations" doc:"The scopes that its calls are counted from, the busiest first."`
	Checks           []InstrumentationCheck `json:"checks"`
}

// Instrumentation counts the calls that one instrumentation scope described.
type Instrumentation struct {
	Name              string `json:"name"`
	ModelCalls        int64  `json:"model_calls" doc:"Chat, completion and embedding calls, and usage that only a wrapper reported."`
	CallsWithoutUsage int64  `json:"calls_without_usage"`
	UnpricedCalls     int64  `json:"unpriced_calls"`
	ToolCalls         int64  `json:"tool_calls"`
	GuardrailChecks   int64  `json:"guardrail_checks"`
	GuardrailUnknown  int64  `json:"guardrail_unknown"`
	TwinnedCalls      int64  `json:"twinned_calls" doc:"Model and tool calls that more than one span described."`

	service string
}

// InstrumentationCheck is the share of a service's calls or traces that have one gap.
type InstrumentationCheck struct {
	Check          string       `json:"check" enum:"missing_usage,missing_price,missing_guardrail_verdict,missing_session,missing_score,missing_root,doubled_in_trace,doubled_across_traces"`
	Affected       int64        `json:"affected"`
	Of             int64        `json:"of"`
	Share          *float64     `json:"share" doc:"Null where there is nothing to check."`
	Advice         OptionalText `json:"advice" doc:"What to set. Null where nothing is affected."`
	ExampleTraceID OptionalText `json:"example_trace_id,omitempty" doc:"For doubles across traces, which no filter can find."`
}

// serviceFacts is all that the checks of one service are worked out from.
type serviceFacts struct {
	traces  traceGaps
	scopes  []Instrumentation
	doubles []crossTraceDouble
}

type traceGaps struct {
	service                                      string
	count, withoutSession, withoutScore, running int64
}

// crossTraceDouble counts calls that look like a call in another trace, as another scope saw it.
type crossTraceDouble struct {
	service, scope, otherService, otherScope string
	traceID, otherTraceID                    string
	count                                    int64
}

// doubleToleranceMicros allows for a gateway between the two views of a call: a network hop, and another clock.
const doubleToleranceMicros = 100_000

// Instrumentation reports on every service that has traces or calls within the scope.
func (r *Reader) Instrumentation(ctx context.Context, scope Scope) (InstrumentationReport, error) {
	var (
		traces  []traceGaps
		scopes  []Instrumentation
		doubles []crossTraceDouble
	)
	reads, ctx := errgroup.WithContext(ctx)
	reads.Go(func() (err error) { traces, err = r.traceGaps(ctx, scope); return err })
	reads.Go(func() (err error) { scopes, err = r.instrumentations(ctx, scope); return err })
	reads.Go(func() (err error) { doubles, err = r.crossTraceDoubles(ctx, scope); return err })
	if err := reads.Wait(); err != nil {
		return InstrumentationReport{}, err
	}
	report := InstrumentationReport{Services: []ServiceReport{}}
	for service, facts := range byService(traces, scopes, doubles) {
		report.Services = append(report.Services, ServiceReport{OptionalText(service), facts.scopes, facts.checks()})
	}
	slices.SortFunc(report.Services, func(a, b ServiceReport) int { return cmp.Compare(a.Service, b.Service) })
	return report, nil
}

func byService(traces []traceGaps, scopes []Instrumentation, doubles []crossTraceDouble) map[string]*serviceFacts {
	services := map[string]*serviceFacts{}
	of := func(service string) *serviceFacts {
		if services[service] == nil {
			services[service] = &serviceFacts{scopes: []Instrumentation{}}
		}
		return services[service]
	}
	for _, gaps := range traces {
		of(gaps.service).traces = gaps
	}
	for _, scope := range scopes {
		of(scope.service).scopes = append(of(scope.service).scopes, scope)
	}
	for _, d := range doubles {
		of(d.service).doubles = append(of(d.service).doubles, d)
		if d.otherService != d.service {
			mirrored := crossTraceDouble{d.otherService, d.otherScope, d.service, d.scope, d.otherTraceID, d.traceID, d.count}
			of(d.otherService).doubles = append(of(d.otherService).doubles, mirrored)
		}
	}
	return services
}

func (r *Reader) traceGaps(ctx context.Context, scope Scope) ([]traceGaps, error) {
	var args params
	w := scope.window(&args)
	from := fmt.Sprintf("FROM traces AS t FINAL WHERE %s AND %s AND %s GROUP BY t.service",
		productionSQL, w.traces(schema.GrainTrace), w.holds(schema.GrainTrace.MicrosSQL()))
	return selectAll(ctx, r, func(g *traceGaps) selection {
		return selection{
			{"t.service", &g.service}, intField("count()", &g.count), intField("countIf(t.running)", &g.running),
			intField("countIf(t.session_id = '')", &g.withoutSession),
			intField("countIf(NOT JSONHas(t.details, 'scores'))", &g.withoutScore),
		}
	}, from, &args)
}

func (r *Reader) instrumentations(ctx context.Context, scope Scope) ([]Instrumentation, error) {
	var args params
	from := callsIn(scope.window(&args), new(Instrumentation).fields().sql(), fmt.Sprintf("c_kind != %d", schema.CallThought)) +
		"\nGROUP BY call_service, call_scope ORDER BY count() DESC, call_scope"
	return selectAll(ctx, r, (*Instrumentation).fields, from, &args)
}

func (i *Instrumentation) fields() selection {
	sum := func(name string, into *int64) selected {
		column, _ := schema.FindColumn(name)
		return intField(column.RollupSQL(), into)
	}
	return selection{
		{labelOfCall("service") + " AS call_service", &i.service}, {labelOfCall("instrumentation") + " AS call_scope", &i.Name},
		sum("model_calls", &i.ModelCalls), sum("calls_without_usage", &i.CallsWithoutUsage), sum("unpriced_calls", &i.UnpricedCalls),
		sum("tool_calls", &i.ToolCalls), sum("guardrail_checks", &i.GuardrailChecks), sum("guardrail_unknown", &i.GuardrailUnknown),
		intField(fmt.Sprintf("countIf(c_kind != %d AND %s)", schema.CallGuardrail, hasFlag(schema.CallTwinned)), &i.TwinnedCalls),
	}
}

// crossTraceDoubles compares each model call with the one before it of equal usage. It leaves the model's name
// aside, since a gateway renames models. Two such calls from one scope of one service are real parallel calls.
func (r *Reader) crossTraceDoubles(ctx context.Context, scope Scope) ([]crossTraceDouble, error) {
	calls := fmt.Sprintf(`SELECT t.trace_id AS id, %s AS sender, %s AS scope, c_input_tokens AS input, c_output_tokens AS output,
  %s AS ended, toInt64(c_duration_us) AS took`, labelOfCall("service"), labelOfCall("instrumentation"), schema.GrainCall.MicrosSQL())
	var args params
	from := fmt.Sprintf(`FROM (
  SELECT *, lagInFrame(id) OVER alike AS other_id, lagInFrame(sender) OVER alike AS other_sender,
    lagInFrame(scope) OVER alike AS other_scope, lagInFrame(ended) OVER alike AS other_ended, lagInFrame(took) OVER alike AS other_took
  FROM (%s %s)
  WINDOW alike AS (PARTITION BY input, output ORDER BY ended, id ROWS BETWEEN 1 PRECEDING AND CURRENT ROW))
WHERE notEmpty(other_id) AND other_id != id AND (other_sender != sender OR other_scope != scope)
  AND ended - other_ended <= %[3]d AND abs((ended - took) - (other_ended - other_took)) <= %[3]d
GROUP BY sender, scope, other_sender, other_scope ORDER BY count() DESC, sender, scope, other_sender, other_scope`,
		calls, callsIn(scope.window(&args), calls, "c_input_tokens > 0"), doubleToleranceMicros)
	return selectAll(ctx, r, func(d *crossTraceDouble) selection {
		return selection{
			{"sender", &d.service}, {"scope", &d.scope}, {"other_sender", &d.otherService}, {"other_scope", &d.otherScope},
			{"lower(hex(argMax(id, (ended, id))))", &d.traceID}, {"lower(hex(argMax(other_id, (ended, id))))", &d.otherTraceID},
			intField("count()", &d.count),
		}
	}, from, &args)
}
