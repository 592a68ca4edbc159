package query

import (
	"context"
	"fmt"
	"time"

	"spanledger/schema"
)

// Restatement is what one run of `spanledger reprice` changed for one model.
type Restatement struct {
	StartedAt      time.Time    `json:"started_at" doc:"Equal for all the models of one run."`
	Finished       bool         `json:"finished" doc:"False while the run goes on, and if it was stopped."`
	From           time.Time    `json:"from" doc:"The start of the range that was repriced."`
	To             time.Time    `json:"to"`
	PriceRevision  int64        `json:"price_revision"`
	Provider       OptionalText `json:"provider"`
	Model          OptionalText `json:"model"`
	Calls          int64        `json:"calls"`
	BeforeUSD      float64      `json:"before_usd"`
	AfterUSD       float64      `json:"after_usd"`
	ChangeUSD      float64      `json:"change_usd"`
	UnpricedBefore int64        `json:"unpriced_before"`
	UnpricedAfter  int64        `json:"unpriced_after"`
}

// Restatements is the record of corrections to past costs.
type Restatements struct {
	Restatements []Restatement `json:"restatements" doc:"The newest run first."`
	Cut          bool          `json:"cut" doc:"There were more than the limit."`
}

// Restatements lists what the runs that started within the scope changed.
func (r *Reader) Restatements(ctx context.Context, scope Scope, limit int) (Restatements, error) {
	var args params
	w := scope.window(&args)
	from := fmt.Sprintf("FROM restatements FINAL WHERE project = %s AND %s ORDER BY started_at DESC, provider, model LIMIT %d",
		w.project, w.holds(micros("started_at")), limit+1)
	list, err := selectAll(ctx, r, (*Restatement).fields, from, &args)
	result := Restatements{}
	result.Restatements, result.Cut = firstOf(list, limit)
	return result, err
}

func (r *Restatement) fields() selection {
	dollars := func(nanos string, into *float64) selected {
		return selected{fmt.Sprintf("(%s) / %d", nanos, schema.Dollar), into}
	}
	return selection{
		{"started_at", &r.StartedAt}, {"finished", &r.Finished}, {"range_from", &r.From}, {"range_to", &r.To},
		intField("price_revision", &r.PriceRevision), textField("provider", &r.Provider), textField("model", &r.Model),
		intField("calls", &r.Calls), dollars("before_nanos", &r.BeforeUSD), dollars("after_nanos", &r.AfterUSD),
		dollars("after_nanos - before_nanos", &r.ChangeUSD),
		intField("unpriced_before", &r.UnpricedBefore), intField("unpriced_after", &r.UnpricedAfter),
	}
}
