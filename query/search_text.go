package query

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	// maxSearchText is the most characters in a text search.
	maxSearchText = 1000
	// scannedLetters is how much of the text Vectorscan looks for. It scans far faster than RE2, and compiles a long
	// pattern far slower, so RE2 checks the whole text only where its beginning was found.
	scannedLetters = 24
)

func checkSearchText(text string) error {
	if !utf8.ValidString(text) {
		return badParam("q", "it is not UTF-8")
	}
	if utf8.RuneCountInString(text) > maxSearchText {
		return badParam("q", "it is longer than %d characters", maxSearchText)
	}
	return nil
}

// holdsText is a condition on a row of contents: it holds the text, with accents composed or not.
func holdsText(text string, args *params) string {
	var beginnings, wholes []string
	for _, form := range slices.Compact([]string{norm.NFC.String(text), norm.NFD.String(text)}) {
		letters := letterPatterns(form)
		beginnings = append(beginnings, strings.Join(letters[:min(len(letters), scannedLetters)], ""))
		wholes = append(wholes, strings.Join(letters, ""))
	}
	sql := "multiMatchAny(text, " + args.bind("Array(String)", beginnings) + ")"
	if slices.Equal(beginnings, wholes) {
		return sql
	}
	return fmt.Sprintf("if(%s, match(text, %s), 0)", sql, args.text(strings.Join(wholes, "|")))
}

// letterPatterns gives a regular expression for each letter of a text, and one for each run of white space.
func letterPatterns(text string) (patterns []string) {
	for i, word := range strings.Fields(text) {
		if i > 0 {
			patterns = append(patterns, `(?:\s|\\+[nrt]|`+spellings('\u00a0', '\u202f', '\u3000')+`)+`)
		}
		letters := []rune(strings.NewReplacer("ß", "ss", "ẞ", "ss").Replace(word))
		for len(letters) > 0 {
			pattern := "(?:" + spellings(everyCase(letters[0])...) + ")"
			if len(letters) > 1 && strings.EqualFold(string(letters[:2]), "ss") {
				pattern, letters = "(?:"+pattern+pattern+"|"+spellings('ß', 'ẞ')+")", letters[1:]
			}
			patterns, letters = append(patterns, pattern), letters[1:]
		}
	}
	return patterns
}

// everyCase lists a letter in every case. Turkish pairs its four i's differently from other languages, so they are all one.
func everyCase(letter rune) []rune {
	if strings.ContainsRune("iIıİ", letter) {
		return []rune("iIıİ")
	}
	all := []rune{letter}
	for other := unicode.SimpleFold(letter); other != letter; other = unicode.SimpleFold(other) {
		all = append(all, other)
	}
	return all
}

// spellings is the alternatives that match any of the letters, as it is or escaped for JSON. JSON within JSON is
// escaped again, so there may be any number of backslashes.
func spellings(letters ...rune) string {
	var all []string
	for _, letter := range letters {
		literal := string(letter)
		if letter < utf8.RuneSelf {
			literal = fmt.Sprintf(`\x%02x`, letter)
		}
		switch {
		case letter < utf8.RuneSelf && (unicode.IsLetter(letter) || unicode.IsDigit(letter)):
			all = append(all, string(letter))
		case strings.ContainsRune(`"'/\`, letter):
			all = append(all, `\\*`+literal, escaped(letter))
		default:
			all = append(all, literal, escaped(letter))
		}
	}
	return strings.Join(all, "|")
}

func escaped(letter rune) (pattern string) {
	for _, unit := range utf16.AppendRune(nil, letter) {
		pattern += fmt.Sprintf(`\\+u(?i:%04x)`, unit)
	}
	return pattern
}
