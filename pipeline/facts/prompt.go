package facts

import "github.com/zeebo/xxh3"

// Prompt is a fingerprint from which the common prefix of two prompts can be estimated: one hash byte for the
// text just before each of the offsets 64, 128, 256 and so on. It costs the same for a prompt of any length.
type Prompt string

const (
	promptWindow = 64
	// promptTail is left out, since the brackets that close a list of messages move when one is added.
	promptTail = 8
)

// AppendPrompt appends the fingerprint of the text that parts make up.
func AppendPrompt(dst []byte, parts []string) []byte {
	offset, passed := promptWindow, 0
	for i, part := range parts {
		if i == len(parts)-1 {
			part = part[:max(0, len(part)-promptTail)]
		}
		for ; offset <= passed+len(part); offset *= 2 {
			end := offset - passed
			dst = append(dst, byte(xxh3.HashString(part[max(0, end-promptWindow):end])))
		}
		passed += len(part)
	}
	return dst
}

// Resent estimates how many of the prompt's tokens the next prompt starts with.
func (p Prompt) Resent(tokens int64, next Prompt) int64 {
	common := 0
	for common < min(len(p), len(next)) && p[common] == next[common] {
		common++
	}
	switch common {
	case 0:
		return 0
	case len(p):
		return tokens
	default:
		// The last offset lies, on average, three quarters of the way through the prompt.
		return tokens * 3 / 4 >> (len(p) - common)
	}
}
