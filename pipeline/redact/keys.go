package redact

import (
	"bytes"
	"encoding/base64"
	"strings"
)

// vendorPrefixes lists how API keys start, with the characters that follow and how few there can be.
var vendorPrefixes = []struct {
	prefixes []string
	body     charset
	least    int
}{
	{strings.Fields("sk- xai- pplx- glpat- nvapi- tvly- csk- xoxb- xoxp- xoxa- xoxr- xoxs- xapp-"), base64URL, 16},
	{strings.Fields("sk_ rk_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ gsk_ pcsk_ lsv2_"), word, 16},
	{strings.Fields("hf_ r8_ npm_ shpat_"), alnum, 30},
	{strings.Fields("whsec_"), alnum | base64Sign, 16},
	{strings.Fields("AKIA ASIA"), upper | digit, 16},
	{strings.Fields("AIza"), base64URL, 30},
	{strings.Fields("SG. ya29"), base64URL | dot, 40},
}

const (
	maxPrefixBytes = len("github_pat_")
	minKeyBody     = 16
)

// vendorAnchors returns the ends of the prefixes that end in one of the given characters.
func vendorAnchors(lasts string) (anchors []string) {
	for _, vendor := range vendorPrefixes {
		for _, prefix := range vendor.prefixes {
			if strings.IndexByte(lasts, prefix[len(prefix)-1]) >= 0 {
				anchors = append(anchors, prefix[max(0, len(prefix)-anchorBytes):])
			}
		}
	}
	return anchors
}

func (sc *scanner) vendorKey(last int) {
	s, body := sc.s, last+1
	if body+minKeyBody > len(s) || skip(s[:body+minKeyBody], body, base64URL|dot|base64Sign) < body+minKeyBody {
		return
	}
	start := skipBack(s, last, base64URL, maxPrefixBytes)
	for i := range vendorPrefixes {
		vendor := &vendorPrefixes[i]
		for _, prefix := range vendor.prefixes {
			if s[start:body] != prefix {
				continue
			}
			end := trimDots(s, skipRunes(s, body, vendor.body))
			if end-body >= vendor.least && looksRandom(s[body:end]) {
				sc.add(kindKey, start, end)
			} else if end-body > maxValueBytes {
				sc.resume = end
			}
			return
		}
	}
}

// looksRandom tells a key from a name such as sk-learn-compatible-estimators.
func looksRandom(body string) bool {
	if count(body, upper) > 0 {
		return true
	}
	longest := 0
	for i := 0; i < len(body); i++ {
		end := skip(body, i, alnum)
		longest, i = max(longest, end-i), end
	}
	return longest >= minKeyBody || count(body, digit) >= 5
}

func trimDots(s string, end int) int { return len(strings.TrimRight(s[:end], ".")) }

func (sc *scanner) jwt(last int) {
	s, start := sc.s, last+1-len("eyJ")
	if follows(s, start, alnum) || afterEscape(s, start) != start {
		return
	}
	header := skip(s, start, base64URL)
	end := trimDots(s, skip(s, header, base64URL|dot))
	if header-start >= 10 && end-header >= 4 {
		sc.add(kindJWT, start, end)
	} else if end-start > maxValueBytes {
		sc.resume = end
	}
}

func (sc *scanner) jwtOrPrivateKey(last int) {
	switch seen := sc.s[:last+1]; {
	case strings.HasSuffix(seen, "eyJ"):
		sc.jwt(last)
	case strings.HasSuffix(seen, "-BEG"):
		sc.privateKey(last)
	}
}

func (sc *scanner) scheme(last int) {
	if sc.s[last]|0x20 == 'c' {
		sc.basic(last)
	} else {
		sc.bearer(last)
	}
}

// basic takes what follows that common word only if it is the base64 of a user, a colon and a password.
func (sc *scanner) basic(last int) {
	s, start := sc.s, last+1-len("basic")
	r, from := runeAt(s, last+1)
	if start < 0 || r != ' ' || !hasPrefixFold(s[start:], "basic") || follows(s, start, alnum) {
		return
	}
	// The start of the credentials is enough to know them by.
	const least, most = 8, 128
	token := s[from:skip(s[:min(len(s), from+most)], from, alnum|base64Sign)]
	if len(token) < least || count(token[1:], upper|digit) == 0 {
		return
	}
	var encoded, decoded [most]byte
	n, err := base64.RawStdEncoding.Decode(decoded[:], encoded[:copy(encoded[:], strings.TrimRight(token, "="))])
	unprintable := func(r rune) bool { return r < ' ' || r > '~' }
	if err == nil && bytes.IndexByte(decoded[:n], ':') > 0 && !bytes.ContainsFunc(decoded[:n], unprintable) {
		sc.add(kindToken, from, skipCredentials(s, from))
	}
}

func (sc *scanner) bearer(last int) {
	s, start := sc.s, last+1-len("bearer")
	if start < 0 || !hasPrefixFold(s[start:], "bearer") || follows(s, start, alnum) {
		return
	}
	r, from := runeAt(s, last+1)
	if r != ' ' {
		return
	}
	from = skip(s, from, space)
	end := skipCredentials(s, from)
	token := s[from:end]
	mixedCase := len(token) > 1 && count(token[1:], upper) > 0 && count(token, lower) > 0
	if len(token) >= 20 || len(token) >= 6 && (count(token, digit) > 0 || mixedCase) {
		sc.add(kindToken, from, end)
	}
}

// skipCredentials returns the end of what follows the scheme in an Authorization header.
func skipCredentials(s string, i int) int {
	for {
		i = skipRunes(s, i, base64URL|dot|base64Sign)
		if c := byteAt(s, i); c != '~' && c != '|' {
			return trimDots(s, i)
		}
		i++
	}
}

const (
	pemFence = "-----"
	// minPEMLine tells a line of base64 from a word, and maxPEMGap is room for an encrypted key's headers.
	minPEMLine, maxPEMGap = 16, 200
)

// privateKey replaces a PEM block whole. If the block is cut short, or its lines are separate strings, it
// replaces each line.
func (sc *scanner) privateKey(last int) {
	s, start := sc.s, last+1-len(pemFence+"BEG")
	if start < 0 || !strings.HasPrefix(s[start:], pemFence+"BEGIN ") {
		return
	}
	i := pemLabelEnd(s, start)
	if !strings.Contains(s[start:i], "PRIVATE KEY") {
		return
	}
	oneString := true
	for lineEnd := i; i < len(s) && i-lineEnd <= maxPEMGap; {
		if strings.HasPrefix(s[i:], pemFence) {
			if oneString && strings.HasPrefix(s[i:], pemFence+"END ") {
				sc.add(kindPrivateKey, start, pemLabelEnd(s, i))
			}
			return
		}
		end := skipRunes(s, i, alnum|base64Sign)
		if end-i >= minPEMLine && !isBareNumber(s, i, end) {
			sc.add(kindPrivateKey, i, end)
			lineEnd = end
		} else if end == i {
			var r rune
			r, end = runeAt(s, i)
			oneString = oneString && r != '"' && r != '\'' && r != '['
		}
		i = end
	}
}

// pemLabelEnd returns the end of the BEGIN or END line at i.
func pemLabelEnd(s string, i int) int {
	i += len(pemFence)
	for is(byteAt(s, i), upper|digit) || byteAt(s, i) == ' ' {
		i++
	}
	return skip(s[:min(len(s), i+len(pemFence))], i, dash)
}
