package retention

import (
	"context"
	"slices"
	"time"

	"spanledger/query"
	"spanledger/schema"
)

// DryRun is what a policy would do to a project.
type DryRun struct {
	Policy   Policy    `json:"policy"`
	Sampling []Verdict `json:"sampling" doc:"Each trace is counted under the first rule that applies. Empty without sampling."`
	Limits   []Expiry  `json:"limits" doc:"The age limits, which hold for pinned and kept traces too."`
}

// Verdict counts the traces that one rule of sampling decides.
type Verdict struct {
	Rule string `json:"rule" doc:"pinned, one of the filters, share or rest."`
	Kept bool   `json:"kept"`
	query.SampleTally
}

// Expiry counts the traces that have reached an age limit.
type Expiry struct {
	What   schema.SweepAction `json:"what" enum:"content,spans,summaries"`
	Before time.Time          `json:"before" doc:"What started before this is deleted."`
	query.Tally
}

// Policy is the policy that holds for a project.
func (k *Keeper) Policy(project string) Policy { return k.config.PolicyOf(project) }

// DryRun counts what a valid policy would keep and delete as of now. It changes nothing.
func (k *Keeper) DryRun(ctx context.Context, project string, policy Policy, now time.Time) (DryRun, error) {
	run := DryRun{Policy: policy, Sampling: []Verdict{}, Limits: []Expiry{}}
	for _, l := range policy.limits() {
		tally, err := k.reader.TallyBefore(ctx, project, l.age.cutoff(now))
		if err != nil {
			return run, err
		}
		run.Limits = append(run.Limits, Expiry{l.action, l.age.cutoff(now), tally})
	}
	if policy.Sample.After == 0 {
		return run, nil
	}
	tallies, err := k.reader.SampleTallies(ctx, policy.Sample.request(project, now, k.config.Grace))
	if err != nil {
		return run, err
	}
	for i, rule := range slices.Concat([]string{"pinned"}, policy.Sample.Keep, []string{"share", "rest"}) {
		run.Sampling = append(run.Sampling, Verdict{rule, i+1 < len(tallies), tallies[i]})
	}
	return run, nil
}
