package kafka

import (
	"bytes"
	"errors"

	"spanledger/pipeline/intake"
	"spanledger/pipeline/otlp"
)

var errOtherJSON = errors.New("the record is JSON, but holds no OTLP data of this topic's signal")

// Protobuf returns a record's value as a protobuf request. The result may borrow from the transcoder.
func Protobuf(transcoder *otlp.Transcoder, signal intake.Signal, value []byte) ([]byte, error) {
	if !otlp.IsJSON(value) {
		return value, nil
	}
	transcode, wanted := transcoder.Traces, otlp.HoldsTraces
	if signal == intake.Logs {
		transcode, wanted = transcoder.Logs, otlp.HoldsLogs
	}
	data, err := transcode(value)
	// Any object reads as a request of unknown fields, and would vanish without a trace.
	if err == nil && len(data) == 0 && bytes.IndexByte(value, ':') >= 0 && otlp.Sniff(value)&wanted == 0 {
		return nil, errOtherJSON
	}
	return data, err
}
