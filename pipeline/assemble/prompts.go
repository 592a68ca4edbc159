package assemble

import (
	"cmp"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"spanledger/pipeline/facts"
	"spanledger/pipeline/price"
	"spanledger/schema"
)

const (
	// A context has grown when, over growthCalls or more, it reaches growthFactor times its size and gains
	// growthTokens.
	growthCalls  = 3
	growthFactor = 3
	growthTokens = 10_000

	// Providers cache prefixes from minCachedTokens up, for at least cacheLife.
	minCachedTokens = 1024
	cacheLife       = int64(5 * time.Minute)
	// minResentTokens is the least re-sent text that is worth a finding.
	minResentTokens = 2048
	// promptLookBack is how many earlier calls are searched for a prompt's prefix.
	promptLookBack = 4
)

// findCostlyPrompts looks at each thread: the successful calls of one agent to one model.
func (a *Assembler) findCostlyPrompts() {
	calls := a.out.Calls
	a.selectCalls(func(c *schema.Call) bool { return c.Kind == schema.CallLLM && c.IsStep() && c.Usage.Input > 0 })
	for thread := range a.groupCalls(func(x, y int32) int {
		return cmp.Or(cmp.Compare(calls[x].Agent, calls[y].Agent), cmp.Compare(calls[x].Model, calls[y].Model))
	}) {
		a.findContextGrowth(thread)
		a.findUncachedPrompt(thread)
	}
}

func (a *Assembler) findContextGrowth(thread []int32) {
	calls := a.out.Calls
	grows := func(x, y int32) bool {
		return calls[y].Usage.Input >= calls[x].Usage.Input && follows(&calls[y], &calls[x])
	}
	eachRun(thread, grows, func(run []int32) bool {
		first, last := calls[run[0]].Usage.Input, calls[run[len(run)-1]].Usage.Input
		if len(run) >= growthCalls && last >= growthFactor*first && last-first >= growthTokens {
			a.report(schema.FindingContextGrowth, a.spansOf(run), "the prompt to %s grew from %s to %s tokens over %d calls",
				modelOf(&calls[run[0]]), humanize.Comma(first), humanize.Comma(last), len(run))
		}
		return true
	})
}

func follows(later, earlier *schema.Call) bool { return later.Start >= earlier.End-clockSkew }

// caching is what a call's spans know of its prompt and of the cache.
type caching struct {
	prompt               facts.Prompt
	reported, unreported bool
}

func (a *Assembler) cachingOf(call int32) (c caching) {
	c.unreported = true
	for n := range a.members(a.sources[call].claim) {
		c.prompt = cmp.Or(c.prompt, n.Prompt)
		c.reported = c.reported || n.Flags.Has(facts.CacheReported)
		c.unreported = c.unreported && n.Flags.Has(facts.CacheUnreported)
	}
	return c
}

// resent estimates how many tokens of a call's prompt a recent call had sent, and returns that call.
func (a *Assembler) resent(earlier []int32, call int32) (tokens int64, from int32) {
	now, next := &a.out.Calls[call], a.cachingOf(call)
	for _, i := range slices.Backward(earlier[max(0, len(earlier)-promptLookBack):]) {
		before, known := &a.out.Calls[i], a.cachingOf(i)
		if next.unreported || !follows(now, before) || now.Start-before.End > cacheLife {
			continue
		}
		shared := known.prompt.Resent(before.Usage.Input, next.prompt)
		if (known.prompt == "" || next.prompt == "") && next.reported && now.Usage.Input >= before.Usage.Input {
			// With no text to compare, a prompt that has not shrunk is taken for the same conversation.
			shared = before.Usage.Input
		}
		if shared = min(shared, now.Usage.Input); shared > tokens && shared >= minCachedTokens {
			tokens, from = shared, i
		}
	}
	return tokens, from
}

func (a *Assembler) findUncachedPrompt(thread []int32) {
	calls := a.out.Calls
	if len(thread) < 2 || slices.ContainsFunc(thread, func(i int32) bool { return calls[i].Usage.CacheRead > 0 }) {
		return
	}
	var total, cached int64
	var savings schema.Money
	involved, priced := a.path[:0], true
	for n, i := range thread {
		tokens, from := a.resent(thread[:n], i)
		if tokens == 0 {
			continue
		}
		if len(involved) == 0 {
			involved = append(involved, from)
		}
		saved, ok := a.cacheSavings(&calls[i], tokens, max(0, tokens-cached))
		involved, total, cached = append(involved, i), total+tokens, max(cached, tokens)
		savings, priced = savings+saved, priced && ok
	}
	a.path = involved
	if total < minResentTokens || priced && savings <= 0 || !priced && !a.cachingOf(involved[0]).reported {
		return
	}
	dollars := ""
	if priced {
		dollars = "; caching would save " + roughly(savings)
	}
	at := a.report(schema.FindingUncachedPrompt, a.spansOf(involved),
		"about %s tokens were sent to %s again with no cache reads%s", humanize.Comma(total), modelOf(&calls[thread[0]]), dollars)
	if at != nothing && priced {
		a.out.Findings[at].Savings = savings.USD()
	}
}

// roughly words an estimate, to the cent.
func roughly(amount schema.Money) string {
	if amount < schema.Dollar/100 {
		return "less than $0.01"
	}
	return "about $" + humanize.FormatFloat("#,###.##", amount.USD())
}

// cacheSavings is what a call would have saved by reading tokens from the cache, less the premium for having
// written the new ones among them.
func (a *Assembler) cacheSavings(call *schema.Call, read, written int64) (saved schema.Money, priced bool) {
	cost := func(read, written int64) schema.Money {
		usage := schema.Usage{Input: call.Usage.Input, CacheRead: read, CacheWrite: written}
		amount, applied := a.prices.Cost(price.Call{Provider: call.Provider, Model: call.Model, Time: call.End, Usage: usage})
		priced = applied != nil
		return amount
	}
	plain := cost(0, 0)
	saved = plain - cost(read, 0) - max(0, cost(0, written)-plain)
	return saved, priced
}
