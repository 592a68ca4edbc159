package kafka

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type consumerMetrics struct {
	records, bytes, lost, errors *prometheus.CounterVec
	lag                          *prometheus.GaugeVec
}

func newConsumerMetrics(registerer prometheus.Registerer) consumerMetrics {
	return consumerMetrics{
		records: counter(registerer, "consumed_records", "Records handed to the pipeline.", "topic"),
		bytes:   counter(registerer, "consumed_bytes", "Bytes handed to the pipeline, after decompression.", "topic"),
		lost:    counter(registerer, "lost_records", "Records that Kafka deleted before they were read.", "topic"),
		errors:  counter(registerer, "consumer_errors", "Failed Kafka requests, which are retried.", "operation"),
		lag: promauto.With(registerer).NewGaugeVec(prometheus.GaugeOpts{
			Name: "spanledger_kafka_lag_records",
			Help: "Records in this ingester's partitions that are not yet stored.",
		}, []string{"topic"}),
	}
}

func counter(registerer prometheus.Registerer, name, help, label string) *prometheus.CounterVec {
	options := prometheus.CounterOpts{Name: "spanledger_kafka_" + name + "_total", Help: help}
	return promauto.With(registerer).NewCounterVec(options, []string{label})
}
