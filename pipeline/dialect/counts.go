package dialect

import (
	"math"
	"strconv"
	"strings"

	"github.com/go-faster/jx"

	"spanledger/schema"
)

// A count or a cost above these is a mistake, and is ignored.
const (
	maxTokens  = 1e9
	maxDollars = 1e4
)

const maxUsageDepth = 4

// counts is token counts as a sender gave them.
type counts struct {
	schema.Usage
	total, cacheWrite5m int64
	// otherInput and otherOutput sum the buckets that no field stands for, such as input_image.
	otherInput, otherOutput int64
	// uncached is the input that was neither read from the cache nor written to it, where that is stated.
	uncached                                  int64
	hasUncached, hasCacheRead, hasBucketInput bool
	// anthropicInput and anthropicCache together mark the form in which the input leaves out the cache.
	anthropicInput, anthropicCache bool
	// dollars is a gateway's charge.
	dollars    float64
	hasDollars bool
}

func tokens(n float64) int64 {
	if n >= 0 && n <= maxTokens {
		return int64(math.Round(n))
	}
	return 0
}

func (r *reading) tokens(f field) int64 {
	n, _ := r.number(f)
	return tokens(n)
}

func (r *reading) counts() counts {
	return counts{
		Usage: schema.Usage{
			Input: r.tokens(inputTokens), Output: r.tokens(outputTokens), Reasoning: r.tokens(reasoningTokens),
			CacheRead: r.tokens(cacheReadTokens), CacheWrite: r.tokens(cacheWriteTokens),
			CacheWrite1h: r.tokens(cacheWrite1hTokens),
			InputAudio:   r.tokens(inputAudioTokens), OutputAudio: r.tokens(outputAudioTokens),
		},
		total: r.tokens(totalTokens), uncached: r.tokens(uncachedTokens),
		hasUncached: r.has(uncachedTokens), hasCacheRead: r.has(cacheReadTokens),
	}
}

// readCounts finds token counts in a provider's or a framework's usage object, at any level of it.
func (in *Interpreter) readCounts(document string) (c counts) {
	if document == "" {
		return c
	}
	if strings.HasPrefix(document, "{'") {
		document = in.python.Replace(document)
	}
	in.json.ResetBytes(bytesOf(document))
	_ = c.readObject(&in.json, "", 0) // what was read before a fault stands
	// Some senders list cache writes only by how long they last.
	c.CacheWrite = max(c.CacheWrite, c.cacheWrite5m+c.CacheWrite1h)
	return c
}

func (c *counts) readObject(d *jx.Decoder, parent string, depth int) error {
	return d.ObjBytes(func(d *jx.Decoder, key []byte) error {
		switch next := d.Next(); {
		case next == jx.Object && depth < maxUsageDepth:
			return c.readObject(d, stringOf(key), depth+1)
		case next == jx.Number:
			n, err := d.Float64()
			c.set(parent, stringOf(key), n)
			return err
		case next == jx.String && string(key) == "cost": // as Vercel's gateway writes it
			text, err := d.StrBytes()
			if n, invalid := strconv.ParseFloat(stringOf(text), 64); invalid == nil {
				c.set(parent, "cost", n)
			}
			return err
		default:
			return d.Skip()
		}
	})
}

func (c *counts) set(parent, key string, number float64) {
	n := tokens(number)
	switch string(new(folded).of(key)) {
	case "input":
		c.Input, c.hasBucketInput = n, true
	case "inputtokens":
		c.Input, c.anthropicInput = n, true
	case "prompttokens", "prompttokencount":
		c.Input = n
	case "output", "outputtokens", "completiontokens", "candidatestokencount":
		c.Output = n
	case "total", "totaltokens", "totaltokencount":
		c.total = n
	case "cachereadinputtokens", "cachereadinputtokencount":
		c.anthropicCache = true
		fallthrough
	case "cachedtokens", "inputcachedtokens", "inputcacheread", "cacheread", "cachedcontenttokencount",
		"cachedprompttokens", "promptcachehittokens", "cachedinputtokens", "cachereadtokens":
		c.CacheRead, c.hasCacheRead = max(c.CacheRead, n), true
	case "cachecreationinputtokens", "cachewriteinputtokens", "cachewriteinputtokencount":
		c.anthropicCache = true
		fallthrough
	case "inputcachecreation", "cachecreation", "cachecreationtokens", "cachewritetokens", "inputcachewrite",
		"inputcachewritetokens":
		c.CacheWrite = max(c.CacheWrite, n)
	case "ephemeral1hinputtokens", "inputephemeral1hinputtokens", "inputcachecreation1h", "cachecreationinputtokensabove1hr":
		c.CacheWrite1h = n
	case "ephemeral5minputtokens", "inputephemeral5minputtokens", "inputcachecreation5m":
		c.cacheWrite5m = n
	case "reasoningtokens", "outputreasoningtokens", "outputreasoning", "reasoning", "thoughtstokencount":
		c.Reasoning = n
	case "inputaudio", "inputaudiotokens":
		c.InputAudio = n
	case "outputaudio", "outputaudiotokens":
		c.OutputAudio = n
	case "audiotokens":
		if strings.HasPrefix(parent, "prompt") || strings.HasPrefix(parent, "input") {
			c.InputAudio = n
		} else {
			c.OutputAudio = n
		}
	case "cost":
		c.dollars, c.hasDollars = number, true
	default:
		c.addBucket(key, n)
	}
}

func (c *counts) addBucket(key string, n int64) {
	switch {
	case containsAny(key, "cache", "ephemeral"): // a breakdown of another bucket
	case strings.HasPrefix(key, "input_"):
		c.otherInput = min(c.otherInput+n, maxTokens)
	case strings.HasPrefix(key, "output_"):
		c.otherOutput = min(c.otherOutput+n, maxTokens)
	}
}
