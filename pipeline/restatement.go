package pipeline

import (
	"cmp"
	"slices"

	"spanledger/schema"
	"spanledger/store"
)

// restatement sums, by model, the calls of the traces that repricing changed.
type restatement map[modelKey]*store.Restatement

type modelKey struct{ project, provider, model string }

func (r restatement) add(project string, before *store.PricedTrace, after *schema.Trace) {
	for i, price := range before.Prices {
		if unpriced := schema.CallFlags(before.Flags[i])&schema.CallUnpriced != 0; unpriced || price != "" {
			var call schema.Call
			call.SetLabels(before.Labels[i])
			change := r.of(project, &call)
			change.Before += schema.Money(before.Costs[i])
			if unpriced {
				change.UnpricedBefore++
			}
		}
	}
	for i := range after.Calls {
		call := &after.Calls[i]
		if unpriced := call.Flags&schema.CallUnpriced != 0; unpriced || call.Price != nil {
			change := r.of(project, call)
			change.Calls++
			change.After += call.Cost
			if unpriced {
				change.UnpricedAfter++
			}
		}
	}
}

func (r restatement) of(project string, call *schema.Call) *store.Restatement {
	key := modelKey{project, call.Provider, call.Model}
	if r[key] == nil {
		r[key] = &store.Restatement{Project: project, Provider: call.Provider, Model: call.Model}
	}
	return r[key]
}

// sorted lists the models whose cost, or number of unpriced calls, has changed.
func (r restatement) sorted() []store.Restatement {
	var changes []store.Restatement
	for _, change := range r {
		if change.Before != change.After || change.UnpricedBefore != change.UnpricedAfter {
			changes = append(changes, *change)
		}
	}
	slices.SortFunc(changes, func(a, b store.Restatement) int {
		return cmp.Or(cmp.Compare(a.Project, b.Project), cmp.Compare(a.Provider, b.Provider), cmp.Compare(a.Model, b.Model))
	})
	return changes
}
