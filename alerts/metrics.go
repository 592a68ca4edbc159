package alerts

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	duration       prometheus.Histogram
	failures       prometheus.Counter
	lastEvaluation prometheus.Gauge
	failingRules   prometheus.Gauge
	attempts       *prometheus.CounterVec
}

func newMetrics(registerer prometheus.Registerer, m *Manager) *metrics {
	with := promauto.With(registerer)
	gauge := func(name, help string) prometheus.GaugeOpts {
		return prometheus.GaugeOpts{Name: "spanledger_alerts_" + name, Help: help}
	}
	flag := func(name, help string, on func() bool) {
		with.NewGaugeFunc(gauge(name, help), func() float64 { return map[bool]float64{true: 1}[on()] })
	}
	flag("leader", "1 if this replica evaluates and delivers.", m.lease.Leads)
	flag("config_failed", "1 if the config file has mistakes, and older rules are running.", func() bool { return m.reloadErr.Load() != nil })
	with.NewGaugeFunc(gauge("deliveries_pending", "Deliveries that no receiver has taken yet."), func() float64 { return float64(m.outbox.backlog()) })
	return &metrics{
		duration: with.NewHistogram(prometheus.HistogramOpts{
			Name: "spanledger_alerts_evaluation_duration_seconds", Help: "Time taken to evaluate all rules.",
		}),
		failures: with.NewCounter(prometheus.CounterOpts{
			Name: "spanledger_alerts_evaluation_failures_total", Help: "Evaluations that failed as a whole.",
		}),
		lastEvaluation: with.NewGauge(gauge("last_evaluation_timestamp_seconds", "The time of this replica's last stored evaluation.")),
		failingRules:   with.NewGauge(gauge("rules_failing", "Rules whose last evaluation failed.")),
		attempts: with.NewCounterVec(prometheus.CounterOpts{
			Name: "spanledger_alerts_delivery_attempts_total", Help: "Delivery attempts, by receiver and the status that they left.",
		}, []string{"receiver", "status"}),
	}
}
