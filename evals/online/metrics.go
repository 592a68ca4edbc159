package online

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"spanledger/evals/judge"
	"spanledger/internal/lease"
	"spanledger/schema"
)

type metrics struct {
	judgements, requests, tokens, cost *prometheus.CounterVec
	behind                             *prometheus.GaugeVec
	failures                           prometheus.Counter
}

func newMetrics(registerer prometheus.Registerer, held *lease.Lease) *metrics {
	const prefix = "spanledger_evaluators_"
	with := promauto.With(registerer)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, labels)
	}
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: prefix + "leader", Help: "1 if this replica runs the evaluators."}, func() float64 {
		return map[bool]float64{true: 1}[held.Leads()]
	})
	return &metrics{
		judgements: counter("judgements_total", "Finished judgements, by outcome.", "project", "evaluator", "outcome"),
		requests:   counter("requests_total", "Requests to judges' models, by whether a reply came.", "model", "result"),
		tokens:     counter("tokens_total", "Tokens that judges used.", "model", "direction"),
		cost:       counter("cost_usd_total", "What judges' priced requests cost.", "model"),
		failures:   counter("batch_failures_total", "Batches that the database failed, and that are tried again.").WithLabelValues(),
		behind: with.NewGaugeVec(prometheus.GaugeOpts{
			Name: prefix + "behind_seconds", Help: "How long ago the oldest trace that may still be waiting was finished.",
		}, []string{"project", "evaluator"}),
	}
}

func (m *metrics) count(call schema.JudgeCall, failure *judge.Failure) {
	result := "replied"
	if failure != nil {
		result = "failed"
	}
	m.requests.WithLabelValues(call.Model, result).Inc()
	m.tokens.WithLabelValues(call.Model, "input").Add(float64(call.Input))
	m.tokens.WithLabelValues(call.Model, "output").Add(float64(call.Output))
	m.cost.WithLabelValues(call.Model).Add(call.Cost.USD())
}
