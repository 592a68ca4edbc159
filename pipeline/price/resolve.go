package price

import (
	"regexp"
	"strings"
)

// listing is a list entry and the provider that bills for it, which is not the entry's own when it resells.
type listing struct {
	seller string
	entry  *entry
}

// bedrockID splits us.anthropic.claude-sonnet-4-5-20250929-v1:0 into region, vendor and model.
var bedrockID = regexp.MustCompile(`^(?:(global|us|us-gov|eu|apac|au|jp|ca|in)\.)?(` +
	strings.Join(bedrockVendors, "|") + `)\.([a-z].*?)(?:-v\d+(?::\w+)*)?$`)

var bedrockVendors = []string{
	"amazon", "anthropic", "cohere", "deepseek", "google", "meta", "mistral", "nvidia", "openai", "qwen", "writer",
}

// resolve finds the entry for a canonical provider and a model name in lower case.
func (l *list) resolve(providerName, model string) listing {
	if runsLocally(providerName) {
		return listing{}
	}
	model = withoutFineTuneID(model)
	p := l.provider(providerName)
	// An open provider says nothing certain about who bills the call.
	open := l.byID[providerName] == nil || namesProtocol(providerName)
	if head, rest, ok := cutRoute(model); ok && open {
		if route := CanonicalProvider(head); l.byID[route] != nil || runsLocally(route) {
			return l.resolve(route, rest)
		}
	}
	if open && bedrockID.MatchString(model) {
		p, open = l.byID["aws"], false
	}
	if found := l.soldBy(p, model); found.entry != nil {
		return found
	}
	if open {
		if found := l.soldByMaker(model); found.entry != nil {
			return found
		}
	}
	// What is left before a slash is a path, an ARN or a gateway's route.
	if _, rest, ok := strings.Cut(model, "/"); ok {
		return l.resolve(providerName, rest)
	}
	return listing{}
}

// cutRoute splits openai/gpt-4o and openai:gpt-4o. The colon in a Bedrock id comes after a dot.
func cutRoute(model string) (route, rest string, ok bool) {
	if route, rest, ok = strings.Cut(model, ":"); ok && !strings.ContainsAny(route, "./") {
		return route, rest, true
	}
	return strings.Cut(model, "/")
}

// withoutFineTuneID cuts off what tells one fine-tune from another of the same base model.
func withoutFineTuneID(model string) string {
	if rest, ok := strings.CutPrefix(model, "ft:"); ok {
		base, _, _ := strings.Cut(rest, ":")
		return "ft:" + base
	}
	if base, _, ok := strings.Cut(model, ".ft-"); ok {
		return base + ".ft-"
	}
	return model
}

// provider returns nil for a name that is not on the list, such as a gateway's or a framework's.
func (l *list) provider(name string) *provider {
	if p := l.byID[name]; p != nil {
		return p
	}
	for _, p := range l.Providers {
		if p.NameRule.matches(name, anyPart) {
			return p
		}
	}
	return nil
}

func (l *list) soldBy(p *provider, model string) listing {
	if p == nil {
		return listing{}
	}
	e := p.find(model)
	if e == nil && p.ID == "aws" {
		e, model = p.findOnBedrock(model)
	}
	for i := 0; e == nil && i < len(p.Fallbacks); i++ {
		e = l.byID[p.Fallbacks[i]].find(model)
	}
	if e == nil && resells(p.ID) {
		e = l.soldByMaker(model).entry
	}
	return listing{p.ID, e}
}

// findOnBedrock tries the other spellings of a Bedrock id, and also returns the name that the maker uses.
func (p *provider) findOnBedrock(model string) (*entry, string) {
	parts := bedrockID.FindStringSubmatch(model)
	if parts == nil {
		for _, vendor := range bedrockVendors {
			if e := p.find(vendor + "." + model); e != nil {
				return e, model
			}
		}
		return nil, model
	}
	if region := parts[1]; region != "" && region != "global" {
		return p.find(model[len(region)+1:]), parts[3]
	}
	return nil, parts[3]
}

func (l *list) soldByMaker(model string) listing {
	maker := makerOf(model)
	for _, p := range l.Providers {
		if p.ID == maker || p.ModelRule.matches(model, anyPart) {
			if e := p.find(model); e != nil {
				return listing{p.ID, e}
			}
		}
	}
	return listing{}
}

func (p *provider) find(model string) *entry {
	if p == nil {
		return nil
	}
	for i := range p.Entries {
		if e := &p.Entries[i]; e.Rule.matches(model, e.sameModel) {
			return e
		}
	}
	return nil
}
