package redact

import "strings"

// label is what the name of an attribute, a field or a parameter says about the secrecy of its value.
type label uint8

const (
	labelNone label = iota
	labelPassword
	labelKey
	// labelToken is a plain "token", which is as often a piece of a word.
	labelToken
	labelAuthorization
	labelCookie
)

// labelOf goes by the end of the name, so that max_tokens and password_policy are no secrets.
func labelOf(name string) label {
	if endsIn(name, "password", "passwd", "passphrase", "pwd") {
		return labelPassword
	}
	if rest, ok := cutWord(name, "key"); ok {
		if endsIn(rest, "api", "access", "secret", "private", "account", "subscription", "signing", "encryption", "master", "auth") {
			return labelKey
		}
		return labelNone
	}
	if rest, ok := cutWord(name, "token"); ok {
		switch {
		case endsIn(rest, "access", "refresh", "auth", "api", "bearer", "session", "security", "id", "bot", "private", "secret"):
			return labelKey
		case endsIn(rest, "page", "next", "continuation", "cursor", "progress", "sync", "per", "first", "idempotency"):
			return labelNone
		}
		return labelToken
	}
	switch {
	case endsIn(name, "secret", "apikey", "accesskey", "secretkey", "privatekey"):
		return labelKey
	case endsIn(name, "authorization"):
		return labelAuthorization
	case endsIn(name, "cookie"):
		return labelCookie
	}
	return labelNone
}

// kindOf returns what a value under the label is, or nil if it cannot be a secret.
func (l label) kindOf(value string) *kind {
	if l == labelNone || isPlaceholder(value[l.schemeLen(value):]) {
		return nil
	}
	switch {
	case l == labelPassword && !isDirectory(value):
		return kindPassword
	case l == labelKey:
		return kindKey
	case l == labelToken && len(value) >= 16 && count(value, digit) > 0 && count(value, letter) > 2 && count(value, space) == 0,
		l == labelAuthorization && len(value) >= 6 && (count(value, digit) > 0 || l.schemeLen(value) > 0 || len(value) >= 16),
		l == labelCookie && strings.Contains(value, "="):
		return kindToken
	}
	return nil
}

func isPlaceholder(value string) bool {
	switch value {
	case "true", "false", "null", "True", "False", "None", "nil", "undefined", "string", "str", "[REDACTED]", "REDACTED":
		return true
	}
	return isMarker(value) || strings.Trim(value, "*. ") == "" || strings.HasPrefix(value, "${")
}

// schemeLen returns the length of the "Basic " at the start of an Authorization header, or 0.
func (l label) schemeLen(value string) int {
	if l != labelAuthorization {
		return 0
	}
	for _, scheme := range [...]string{"bearer ", "basic ", "token ", "apikey ", "api-key ", "key ", "bot ", "negotiate ", "ntlm "} {
		if hasPrefixFold(value, scheme) {
			return len(scheme)
		}
	}
	return 0
}

// hint is what a name says about the digits under it.
type hint uint8

const (
	hintNone hint = iota
	hintID
	hintPhone
	hintSSN
	hintCard
)

// hintBefore reads the name or the words before position i.
func hintBefore(s string, i int) hint {
	const maxGap = 40 // quotes and a colon, escaped a few times over
	for limit := i - maxGap; i > limit; {
		r, start := runeBefore(s, i)
		if !strings.ContainsRune(` "':=#.([`, r) {
			break
		}
		i = start
	}
	return hintOf(s[:i])
}

func hintOf(name string) hint {
	if !is(byteAt(name, len(name)-1), letter) {
		return hintNone
	}
	name, _ = cutWord(name, "is")
	name, _ = cutWord(name, "number", "num", "no")
	switch {
	case endsIn(name, "id"):
		return hintID
	case endsIn(name, "phone", "mobile", "tel", "cell", "fax", "msisdn", "whatsapp"):
		return hintPhone
	case endsIn(name, "ssn", "security"):
		return hintSSN
	case endsIn(name, "card", "creditcard", "cc", "pan", "visa"):
		return hintCard
	}
	return hintNone
}

// kindOf returns what a number under the hint is, or nil.
func (h hint) kindOf(number string) *kind {
	switch digits := count(number, digit); {
	case h == hintPhone && digits >= minPhoneDigits && digits <= maxPhoneDigits:
		return kindPhone
	case h == hintSSN && digits == 9:
		return kindSSN
	case h == hintCard && isCard(number):
		return kindCard
	}
	return nil
}

func endsIn(name string, words ...string) bool {
	_, ok := cutWord(name, words...)
	return ok
}

// cutWord cuts one of the words, in any case, and a separator off the end of name. A short word must stand
// apart, as in user_id or userId, and not in "valid".
func cutWord(name string, words ...string) (rest string, ok bool) {
	last := byteAt(name, len(name)-1) | 0x20
	for _, w := range words {
		start := len(name) - len(w)
		if start < 0 || last != w[len(w)-1] || !strings.EqualFold(name[start:], w) {
			continue
		}
		before := byteAt(name, start-1)
		if len(w) < 5 && follows(name, start, letter) && (!is(name[start], upper) || !is(before, lower)) {
			continue
		}
		if before == ' ' || is(before, underscore|dash|dot) {
			start--
		}
		return name[:start], true
	}
	return name, false
}

// isDirectory is for PWD, which also names the working directory.
func isDirectory(value string) bool {
	r, _ := runeAt(value, 0)
	return r == '/' && strings.Count(value, "/") > 1
}
