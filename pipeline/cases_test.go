package pipeline_test

import (
	"spanledger/internal/cases"
	"spanledger/internal/testpipe"
	"spanledger/pipeline/intake"
)

func addCases(c *cutter) {
	for _, one := range cases.All(c.t) {
		c.cut(intake.Traces, testpipe.Protobuf(c.t, intake.Traces, one.Spans)...)
		c.cut(intake.Logs, testpipe.Protobuf(c.t, intake.Logs, one.Logs)...)
	}
}
