package price

import (
	"math/bits"

	"spanledger/schema"
)

// MaxCost caps one call's cost, so that absurd token counts cannot overflow a sum.
const MaxCost = 1_000_000 * schema.Dollar

// rate is billionths of a dollar per million units.
type rate uint64

const (
	million = 1_000_000
	// maxRateUSD bounds a rate, in dollars per million tokens or per thousand requests.
	maxRateUSD = 1_000_000
)

// class is a kind of unit with a rate of its own.
type class int

// Each class comes after its parent.
const (
	input class = iota
	output
	cacheRead
	cacheWrite
	cacheWrite1h
	inputAudio
	cacheAudioRead
	outputAudio
	reasoning
	requests
	classCount
)

// classes gives each class's name in the user's file and in an applied price, its key in a list, and the
// class whose rate it pays when it has none.
var classes = [classCount]struct {
	name, listKey string
	parent        class
}{
	input:          {"input", "input_mtok", input},
	output:         {"output", "output_mtok", output},
	cacheRead:      {"cache_read", "cache_read_mtok", input},
	cacheWrite:     {"cache_write", "cache_write_mtok", input},
	cacheWrite1h:   {"cache_write_1h", "cache_write_1h_mtok", cacheWrite},
	inputAudio:     {"input_audio", "input_audio_mtok", input},
	cacheAudioRead: {"cache_audio_read", "cache_audio_read_mtok", cacheRead},
	outputAudio:    {"output_audio", "output_audio_mtok", output},
	reasoning:      {"reasoning", "output_reasoning_mtok", output},
	requests:       {"per_1000_requests", "requests_kcount", requests},
}

// tariff is the rates for calls with more than `above` input tokens.
type tariff struct {
	above   int64
	rates   [classCount]rate
	applied schema.AppliedPrice
}

// cost charges each token once, at the rate of the narrowest class that it is in, and rounds once.
func (t *tariff) cost(u *schema.Usage) schema.Money {
	in, out := count(u.Input), count(u.Output)
	read, write := count(u.CacheRead), count(u.CacheWrite)
	write1h := min(count(u.CacheWrite1h), write)
	uncached := in - min(read+write, in)
	audio := min(count(u.InputAudio), uncached)
	// Senders do not say how much audio was cached: only what cannot have been uncached is.
	cachedAudio := min(count(u.InputAudio)-audio, read)
	spoken := min(count(u.OutputAudio), out)
	thought := min(count(u.Reasoning), out-spoken)

	units := [classCount]uint64{
		input: uncached - audio, inputAudio: audio,
		cacheRead: read - cachedAudio, cacheAudioRead: cachedAudio,
		cacheWrite: write - write1h, cacheWrite1h: write1h,
		output: out - spoken - thought, outputAudio: spoken, reasoning: thought,
		requests: million / 1000,
	}
	var high, low uint64 = 0, million / 2
	for c := range units {
		h, l := bits.Mul64(units[c], uint64(t.rates[c]))
		var carry uint64
		low, carry = bits.Add64(low, l, 0)
		high += h + carry
	}
	switch {
	case high == 0:
		low /= million
	case high < million:
		low, _ = bits.Div64(high, low, million)
	default:
		return MaxCost
	}
	return schema.Money(min(low, uint64(MaxCost)))
}

func count(tokens int64) uint64 { return uint64(max(tokens, 0)) }
