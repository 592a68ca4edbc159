package redact

import "strings"

const minCardDigits, maxCardDigits = 13, 19

// cardLayouts are the ways in which card numbers are written. Other lengths are too like ids and barcodes
// to be taken without a hint.
var cardLayouts = [][]int{{16}, {15}, {14}, {4, 4, 4, 4, 3}, {4, 4, 4, 4}, {4, 6, 5}, {4, 6, 4}, {4, 4, 4, 3}}

func (sc *scanner) card(start int, g *groups) bool {
	if g.sizes[0] != 4 && g.sizes[0] < minCardDigits {
		return false
	}
	for _, layout := range cardLayouts {
		n := len(layout)
		if !g.shaped(sc.s, layout...) || !g.joinedBy(n, " -.") || !isCard(sc.s[start:g.ends[n-1]]) {
			continue
		}
		if n > 1 || hintBefore(sc.s, start) != hintID {
			sc.add(kindCard, start, g.ends[n-1])
		}
		return true
	}
	return false
}

// issuers gives the first four digits and the lengths of each card network's numbers.
var issuers = []struct{ from, to, shortest, longest int }{
	{4000, 4999, 13, 13}, {4000, 4999, 16, 19}, // Visa
	{5100, 5599, 16, 16}, {2221, 2720, 16, 16}, // Mastercard
	{3400, 3499, 15, 15}, {3700, 3799, 15, 15}, // American Express
	{3000, 3059, 14, 16}, {3600, 3699, 14, 16}, {3800, 3999, 14, 16}, // Diners Club
	{3528, 3589, 16, 19},                       // JCB
	{6011, 6011, 16, 19}, {6440, 6599, 16, 19}, // Discover
	{6200, 6299, 16, 19},                                             // UnionPay
	{2200, 2204, 16, 19},                                             // Mir
	{5018, 5038, 16, 19}, {6304, 6304, 16, 19}, {6759, 6763, 16, 19}, // Maestro
}

// isCard checks the issuer, the length and the Luhn digit. It passes over separators.
func isCard(text string) bool {
	var sums [2]int
	n, prefix := 0, 0
	for i := 0; i < len(text); {
		var r rune
		if r, i = runeAt(text, i); !isRune(r, digit) {
			continue
		}
		d := int(r - '0')
		sums[n%2] += d
		sums[1-n%2] += 2*d%10 + d/5
		if n++; n <= 4 {
			prefix = 10*prefix + d
		}
	}
	for _, issuer := range issuers {
		if prefix >= issuer.from && prefix <= issuer.to && n >= issuer.shortest && n <= issuer.longest {
			return sums[(n-1)%2]%10 == 0
		}
	}
	return false
}

// ibanLengths gives the length of an IBAN by its country's two letters.
var ibanLengths = func() (lengths [26][26]uint8) {
	for length, countries := range map[uint8]string{
		15: "NO", 16: "BE", 18: "DK FI FK FO GL NL SD", 19: "MK SI", 20: "AT BA EE KZ LT LU MN XK",
		21: "CH HR LI LV", 22: "BG BH CR DE GB GE IE ME RS VA", 23: "AE GI IL IQ OM SO TL",
		24: "AD CZ ES MD PK RO SA SE SK TN VG", 25: "LY PT ST", 26: "IS TR", 27: "BI DJ FR GR IT MC MR SM",
		28: "AL AZ BY CY DO GT HN HU LB NI PL SV", 29: "BR EG PS QA UA", 30: "JO KW MU YE", 31: "MT SC", 32: "LC", 33: "RU",
	} {
		for country := range strings.FieldsSeq(countries) {
			lengths[country[0]-'A'][country[1]-'A'] = length
		}
	}
	return lengths
}()

func (sc *scanner) iban(last int) {
	start := last + 1 - len("DE89")
	if end := ibanEnd(sc.s, start, upper); end > 0 {
		sc.add(kindIBAN, start, end)
	}
}

// smallIBAN asks for more than a checksum, which one in 97 ids and phrases would pass: no letters beyond a
// bank's code, and none at all if the country could be the start of a hexadecimal id.
func (sc *scanner) smallIBAN(last int) {
	s, start := sc.s, last+1-len("de8")
	if !is(byteAt(s, last+1), digit) {
		return
	}
	end := ibanEnd(s, start, lower)
	if end == 0 || follows(s, start, dash|underscore) || is(byteAt(s, end), dash|underscore) {
		return
	}
	bankLetters := 5
	if count(s[start:last], hexDigit) == len("de") {
		bankLetters = 0
	}
	if count(s[last:end], lower) <= bankLetters {
		sc.add(kindIBAN, start, end)
	}
}

// ibanEnd returns the end of the IBAN whose country and check digits are at start, or 0.
func ibanEnd(s string, start int, letters charset) int {
	length := int(ibanLengths[s[start]|0x20-'a'][s[start+1]|0x20-'a'])
	if length == 0 || follows(s, start, alnum) || afterEscape(s, start) != start {
		return 0
	}
	remainder, i := 0, start+len("DE89")
	for range length - len("DE89") {
		if separator, next := readSeparator(s, i); separator == ' ' || separator == '-' {
			i = next
		}
		if !is(byteAt(s, i), letters|digit) {
			return 0
		}
		remainder = mod97(remainder, s[i])
		i++
	}
	for j := range len("DE89") {
		remainder = mod97(remainder, s[start+j])
	}
	if remainder != 1 || is(byteAt(s, i), alnum) {
		return 0
	}
	return i
}

func mod97(remainder int, c byte) int {
	if is(c, digit) {
		return (remainder*10 + int(c-'0')) % 97
	}
	return (remainder*100 + int(c|0x20-'a') + 10) % 97
}
