package state_test

import (
	"testing"

	"spanledger/alerts/rule"
	"spanledger/alerts/state"
)

func TestSummariesSayWhatIsWrong(t *testing.T) {
	cost := func(value, threshold float64) state.Alert {
		return state.Alert{Metric: "cost_usd", Value: &value, Op: ">", Threshold: threshold}
	}
	for want, alert := range map[string]state.Alert{
		"cost_usd is 55.23 (threshold > 50)":                  cost(55.2276, 50),
		"cost_usd is 50.004 (threshold > 50)":                 cost(50.00412, 50),
		"cost_usd is 1000.3 (threshold > 1000)":               cost(1000.26, 1000),
		"cost_usd is 2 (threshold > 2)":                       cost(2, 2),
		"ClickHouse does not answer, so no rule is evaluated": {Rule: rule.NameDatabaseDown, State: state.Firing},
		"ClickHouse answers again":                            {Rule: rule.NameDatabaseDown, State: state.Resolved},
		"the rule's query fails, so it can raise no alert":    {Rule: rule.NameRuleFailing, State: state.Firing},
		"the rule no longer fails":                            {Rule: rule.NameRuleFailing, State: state.Resolved},
	} {
		if got := (&state.Entry{Alert: alert}).Summarize(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
