package redact

const minPhoneDigits, maxPhoneDigits = 7, 15

// internationalPhone reads the number whose first digit follows a plus sign.
func (sc *scanner) internationalPhone(first int) {
	s := sc.s
	if s[first] == '0' || s[first-1] != '+' && byteAt(s, first-2) != '2' {
		return
	}
	r, plus := runeBefore(s, first)
	if r != '+' || follows(s, plus, word) {
		return
	}
	var g groups
	g.read(s, first)
	least, most := phoneDigits(s[first:])
	digits, n, dots := 0, 0, 0
	for ; n < g.n && digits < most && digits+g.sizes[n] <= maxPhoneDigits; n++ {
		// The (0) of +44 (0)20 is not dialled.
		if g.sizes[n] > 1 || g.separators[n] != ')' || s[g.ends[n]-1] != '0' {
			digits += g.sizes[n]
		}
		if g.separators[n] == '.' {
			dots++
		}
	}
	signedNumber := g.sizes[0] > 3 && digits < 10 || s[first] == '1' && digits > most
	decimals := dots > 0 && (dots < 2 || dots < n-2 || dots == n-2 && g.separators[1] == '.')
	if digits >= least && endsNumber(s, g.ends[n-1]) && !signedNumber && !decimals {
		sc.add(kindPhone, plus, g.ends[n-1])
	}
}

// phoneDigits says how long a number with this calling code is, so that a number after it is left alone.
func phoneDigits(number string) (least, most int) {
	switch code := number[:min(2, len(number))]; {
	case code[0] == '1' || code[0] == '7' || code == "33" || code == "34" || code == "61":
		return 11, 11
	case code == "44" || code == "91":
		return 11, 12
	}
	return 8, 13
}

// nationalPhone recognises North American numbers, and others that start with a trunk 0.
func (sc *scanner) nationalPhone(start int, g *groups) bool {
	s := sc.s
	if isAmericanPhone(s, start, g) && !sc.inSeries(start, g, 3) {
		if g.separators[1] == ')' && byteAt(s, start-1) == '(' {
			start--
		}
		sc.add(kindPhone, start, g.ends[2])
		return true
	}
	if s[start] != '0' || s[start+1] == '0' || g.n < 2 || g.n > 3 || g.sizes[0] > 5 || g.sizes[1] < 3 {
		return false
	}
	end := g.ends[g.n-1]
	digits := count(s[start:end], digit)
	if digits < 10 || digits > 12 || !g.joinedBy(g.n, " ") || sc.inSeries(start, g, g.n) || !endsNumber(s, end) {
		return false
	}
	sc.add(kindPhone, start, end)
	return true
}

// americanPhoneAfter reads the rest of 1-800-555-0199.
func (sc *scanner) americanPhoneAfter(one, start int) {
	var g groups
	if g.read(sc.s, start); isAmericanPhone(sc.s, start, &g) {
		sc.add(kindPhone, one, g.ends[2])
	}
}

func isAmericanPhone(s string, start int, g *groups) bool {
	if !g.shaped(s, 3, 3, 4) {
		return false
	}
	first, second := g.separators[1], g.separators[2]
	return first == ')' || second == '-' && first != '.' || s[start] >= '2' && first == second
}
