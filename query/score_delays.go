package query

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"spanledger/schema"
)

// ScoreDelays is how long after the start of an agent's runs they got a score. It is what nine hours in ten kept to,
// so scores that come in batches count as slow as the runs that wait longest.
type ScoreDelays struct {
	Agent, Name string
	Scores      int64
	// percentiles is the 1st to the 100th, in seconds.
	percentiles []int64
}

// Within is the share of the scores that took no longer than wait, rounded down to a hundredth.
func (d ScoreDelays) Within(wait time.Duration) float64 {
	count, _ := slices.BinarySearch(d.percentiles, int64(wait/time.Second)+1)
	return float64(count) / float64(len(d.percentiles))
}

func (d *ScoreDelays) fields() selection {
	return selection{
		{"of_agent", &d.Agent}, {"of_name", &d.Name}, intField("sum(scores)", &d.Scores),
		{"quantileExactForEach(0.9)(percentiles)", &d.percentiles},
	}
}

// ScoreDelays reads the delays of the scores of production runs that started in the hours of a range.
func (r *Reader) ScoreDelays(ctx context.Context, scope Scope) ([]ScoreDelays, error) {
	levels := make([]string, 100)
	for i := range levels {
		levels[i] = fmt.Sprintf("%.2f", float64(i+1)/100)
	}
	agent, _ := schema.FindDimension("agent")
	name, delay := schema.ScoreDelaySQL()
	var args params
	from := fmt.Sprintf(`FROM (SELECT %s AS of_agent, %s AS of_name, count() AS scores, quantilesExact(%s)(%s) AS percentiles
%s WHERE t.project = %s AND t.hour >= %s AND t.hour < %s AND %s
GROUP BY of_agent, of_name, t.hour) GROUP BY of_agent, of_name ORDER BY sum(scores) DESC LIMIT %d`,
		agent.TraceSQL, name, strings.Join(levels, ", "), delay, schema.GrainScore.FromSQL(),
		args.text(scope.Project), args.time(scope.From.Truncate(time.Hour)), args.time(scope.To), productionSQL, r.MaxRows())
	return selectAll(ctx, r, (*ScoreDelays).fields, from, &args)
}
