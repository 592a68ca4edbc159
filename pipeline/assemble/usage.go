package assemble

import (
	"bytes"
	"cmp"
	"strings"

	"spanledger/pipeline/facts"
	"spanledger/schema"
)

func hasTokens(u *schema.Usage) bool { return u.Input != 0 || u.Output != 0 }

func uncached(u *schema.Usage) int64 { return u.Input - u.CacheRead - u.CacheWrite }

// inputsAgree allows for one side that has missed some or all of the cache.
func inputsAgree(x, y *schema.Usage) bool {
	return x.Input == y.Input || x.Input == 0 || y.Input == 0 ||
		x.Input == uncached(y) || y.Input == uncached(x) ||
		uncached(x) == uncached(y) && (x.CacheRead == y.CacheRead || x.CacheRead == 0 || y.CacheRead == 0)
}

// outputsAgree allows for one side that has missed the reasoning, or counted a stream's first token twice.
func outputsAgree(x, y *schema.Usage) bool {
	return abs(x.Output-y.Output) <= 1 || x.Output == 0 || y.Output == 0 ||
		x.Output-x.Reasoning == y.Output || y.Output-y.Reasoning == x.Output
}

// sameUsage reports whether both have usage, and it can be that of one request.
func sameUsage(x, y *schema.Usage) bool {
	shared := x.Input != 0 && y.Input != 0 || x.Output != 0 && y.Output != 0
	return shared && inputsAgree(x, y) && outputsAgree(x, y)
}

// fuller merges two accounts of one request. Where they cannot both be right the more detailed one wins, and
// then the first.
func fuller(x, y schema.Usage) schema.Usage {
	if !inputsAgree(&x, &y) {
		if detail(&y) > detail(&x) {
			x, y = y, x
		}
		if x.Output == 0 {
			x.Output, x.Reasoning, x.OutputAudio = y.Output, y.Reasoning, y.OutputAudio
		}
		return x
	}
	u := schema.Usage{
		Input: max(x.Input, y.Input), Output: max(x.Output, y.Output), Reasoning: max(x.Reasoning, y.Reasoning),
		CacheRead: max(x.CacheRead, y.CacheRead), CacheWrite: max(x.CacheWrite, y.CacheWrite),
		CacheWrite1h: max(x.CacheWrite1h, y.CacheWrite1h),
		InputAudio:   max(x.InputAudio, y.InputAudio), OutputAudio: max(x.OutputAudio, y.OutputAudio),
	}
	if abs(x.Output-y.Output) == 1 {
		u.Output = max(cmp.Or(min(x.Output, y.Output), 1), u.Reasoning)
	}
	u.Input = max(u.Input, u.CacheRead+u.CacheWrite)
	return u
}

// usageOf takes the cache off again where a dialect added it, and a twin shows that the input as sent included it.
func (a *Assembler) usageOf(c *claim) schema.Usage {
	u := c.usage
	var assumed, included bool
	for n := range a.members(c) {
		switch {
		case n.Flags.Has(facts.CacheAssumed):
			assumed = assumed || n.Usage.Input == u.Input
		case n.Usage.Input == u.Input:
			return u
		case n.Usage.Input == uncached(&u) && n.Usage.CacheRead == u.CacheRead && n.Usage.CacheWrite == u.CacheWrite:
			included = true
		}
	}
	if assumed && included {
		u.Input = uncached(&u)
	}
	return u
}

func detail(u *schema.Usage) (known int) {
	for _, count := range [...]int64{u.Input, u.Output, u.CacheRead, u.CacheWrite, u.Reasoning} {
		if count != 0 {
			known++
		}
	}
	return known
}

func abs(n int64) int64 { return max(n, -n) }

// sameModel reports whether two names can be one model's: one may add a gateway's prefix, a date or a version.
func sameModel(x, y string) bool {
	if x == y || x == "" || y == "" {
		return true
	}
	var room [2][64]byte
	long, short := appendModel(room[0][:0], x), appendModel(room[1][:0], y)
	if len(long) < len(short) {
		long, short = short, long
	}
	_, rest, found := bytes.Cut(long, short)
	version := bytes.TrimLeft(rest, "-:v")
	return found && (len(rest) == 0 || len(version) >= 2 && len(version) < len(rest) && isDigit(version[0]) &&
		(isDigit(version[1]) || version[1] == ':'))
}

// isFineTuneOf reports whether a name is OpenAI's or Azure's for a fine-tune of the model.
func isFineTuneOf(name, model string) bool {
	base, _, tuned := strings.Cut(name, ".ft-")
	if !tuned {
		base, tuned = strings.CutPrefix(name[strings.LastIndexByte(name, '/')+1:], "ft:")
		base, _, _ = strings.Cut(base, ":")
	}
	return tuned && sameModel(base, model)
}

// appendModel writes a name without its route, and with the dashes for which gateways and Vertex AI put . and @.
func appendModel(dst []byte, name string) []byte {
	name = strings.TrimSuffix(strings.ToLower(name[strings.LastIndexByte(name, '/')+1:]), "-latest")
	for _, c := range []byte(name) {
		if c == '.' || c == '@' {
			c = '-'
		}
		dst = append(dst, c)
	}
	return dst
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }
