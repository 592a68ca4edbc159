package price

import (
	"regexp"
	"slices"
	"strings"

	"github.com/dlclark/regexp2"
)

// rule recognises a name in lower case. One field is set; with none, it matches nothing.
type rule struct {
	Equals     string `json:"equals"`
	StartsWith string `json:"starts_with"`
	EndsWith   string `json:"ends_with"`
	Contains   string `json:"contains"`
	Regex      string `json:"regex"`
	Or         []rule `json:"or"`
	And        []rule `json:"and"`

	// The list's expressions use lookaheads, which the standard library lacks.
	regex *regexp2.Regexp
}

func (r *rule) compile() (err error) {
	for _, text := range []*string{&r.Equals, &r.StartsWith, &r.EndsWith, &r.Contains} {
		*text = strings.ToLower(*text)
	}
	if r.Regex != "" {
		r.regex, err = regexp2.Compile(r.Regex, regexp2.IgnoreCase)
	}
	for _, rules := range [][]rule{r.Or, r.And} {
		for i := 0; i < len(rules) && err == nil; i++ {
			err = rules[i].compile()
		}
	}
	return err
}

// partial judges a rule that matched only name[start:end].
type partial func(name string, start, end int) bool

func anyPart(string, int, int) bool { return true }

func (r *rule) matches(name string, accept partial) bool {
	switch {
	case r.Equals != "":
		return name == r.Equals
	case r.StartsWith != "":
		return strings.HasPrefix(name, r.StartsWith) && accept(name, 0, len(r.StartsWith))
	case r.EndsWith != "":
		return strings.HasSuffix(name, r.EndsWith) && accept(name, len(name)-len(r.EndsWith), len(name))
	case r.Contains != "":
		start := strings.Index(name, r.Contains)
		return start >= 0 && accept(name, start, start+len(r.Contains))
	case r.regex != nil:
		matched, _ := r.regex.MatchString(name) // fails only by a timeout, and none is set
		return matched
	case len(r.And) > 0:
		return !slices.ContainsFunc(r.And, func(part rule) bool { return !part.matches(name, accept) })
	}
	return slices.ContainsFunc(r.Or, func(part rule) bool { return part.matches(name, accept) })
}

// releaseSuffix is what a vendor appends to a model's name without making it another model: dates,
// revisions, context sizes and release channels.
var releaseSuffix = regexp.MustCompile(`^(?:` +
	`[-@_](?:\d{2,}|v\d+|latest|preview|exp|experimental|beta|thinking|instruct|it|customtools|default)` +
	`|[-.]0|:\d+k?|:thinking|\[\d+m\])*$`)

// sameModel keeps a rule for claude-sonnet-5 from pricing claude-sonnet-5-9, and one for gemini-1.5-flash
// from pricing gemini-1.5-flash-8b or acme-gemini-1.5-flash.
func (e *entry) sameModel(name string, start, end int) bool {
	if strings.EqualFold(name, e.ID) {
		return true
	}
	if start > 0 && name[start-1] != '.' && name[start-1] != '/' && !strings.Contains(fold(e.ID), name[:end]) {
		return false
	}
	if end == len(name) {
		return true
	}
	// A rule may stop after a separator, or in the middle of a date or a revision.
	if isDigit(name[end-1]) && isDigit(name[end]) {
		end = len(strings.TrimRight(name[:end], "0123456789"))
		if digits := len(name[end:]) - len(strings.TrimLeft(name[end:], "0123456789")); digits < len("001") {
			return false
		}
	}
	if end > 0 && strings.IndexByte("-@", name[end-1]) >= 0 {
		end--
	}
	return releaseSuffix.MatchString(name[end:])
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }
