package database

import (
	"errors"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"
)

func TestOnlyARefusalToWaitItsTurnIsTriedAgain(t *testing.T) {
	final := &clickhouse.Exception{Code: 60}
	for _, last := range []error{nil, final} {
		answers := []error{&clickhouse.Exception{Code: codeQuorumBusy}, &clickhouse.Exception{Code: codeReplicaBehind}, last}
		err := inTurn(t.Context(), func() (err error) {
			err, answers = answers[0], answers[1:]
			return err
		})
		if !errors.Is(err, last) || len(answers) > 0 {
			t.Errorf("got %v, not %v, with %d answers left", err, last, len(answers))
		}
	}
}
