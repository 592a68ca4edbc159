package query

import (
	"context"
	"fmt"
	"time"

	"spanledger/schema"
)

// UnpricedModel is a model whose calls had usage and no price.
type UnpricedModel struct {
	Provider       OptionalText `json:"provider"`
	Model          OptionalText `json:"model"`
	UnpricedCalls  int64        `json:"unpriced_calls"`
	InputTokens    int64        `json:"input_tokens"`
	OutputTokens   int64        `json:"output_tokens"`
	TotalTokens    int64        `json:"total_tokens"`
	FirstSeen      time.Time    `json:"first_seen"`
	LastSeen       time.Time    `json:"last_seen"`
	ExampleTraceID string       `json:"example_trace_id" doc:"The trace of the latest such call."`
}

// UnpricedModels lists the models that cost figures leave out.
type UnpricedModels struct {
	Models []UnpricedModel `json:"models" doc:"Those with most tokens first."`
	Cut    bool            `json:"cut" doc:"There were more than the limit."`
}

// Unpriced lists unpriced models by the tokens of their unpriced calls.
func (r *Reader) Unpriced(ctx context.Context, scope Scope, limit int) (UnpricedModels, error) {
	var args params
	from := callsIn(scope.window(&args), new(UnpricedModel).fields().sql(), "t.unpriced_calls > 0", hasFlag(schema.CallUnpriced)) +
		fmt.Sprintf("\nGROUP BY provider_name, model_name ORDER BY tokens DESC, provider_name, model_name LIMIT %d", limit+1)
	models, err := selectAll(ctx, r, (*UnpricedModel).fields, from, &args)
	result := UnpricedModels{}
	result.Models, result.Cut = firstOf(models, limit)
	return result, err
}

func (m *UnpricedModel) fields() selection {
	end := schema.GrainCall.MicrosSQL()
	return selection{
		textField(labelOfCall("provider")+" AS provider_name", &m.Provider), textField(labelOfCall("model")+" AS model_name", &m.Model),
		intField("count()", &m.UnpricedCalls),
		intField("sum(c_input_tokens)", &m.InputTokens), intField("sum(c_output_tokens)", &m.OutputTokens),
		intField("sum(c_input_tokens + c_output_tokens) AS tokens", &m.TotalTokens),
		{"fromUnixTimestamp64Micro(min(" + end + "), 'UTC')", &m.FirstSeen},
		{"fromUnixTimestamp64Micro(max(" + end + "), 'UTC')", &m.LastSeen},
		{"lower(hex(argMax(t.trace_id, (" + end + ", t.trace_id))))", &m.ExampleTraceID},
	}
}

// callsIn is the FROM and WHERE clauses of a SELECT over the production calls that ended within the window.
func callsIn(w window, selectClause string, conditions ...string) string {
	where := allOf(append(conditions, productionSQL, w.reaching(), w.traces(schema.GrainCall), w.holds(schema.GrainCall.MicrosSQL())))
	return schema.GrainCall.FromSQL(selectClause, where) + "\nWHERE " + where
}

func labelOfCall(name string) string {
	d, _ := schema.FindDimension(name)
	return d.CallSQL
}

func hasFlag(flag schema.CallFlags) string { return fmt.Sprintf("bitAnd(c_flags, %d) != 0", flag) }
