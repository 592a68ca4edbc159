package redact

import (
	"strconv"
	"strings"

	"spanledger/schema"
)

// keyInfo is all that follows from an attribute's key.
type keyInfo struct {
	drop  bool
	label label
	hint  hint
	// redacted is the key's replacement, if the key itself holds a secret.
	redacted string
}

func (k keyInfo) decides() bool { return k.label != labelNone || k.hint != hintNone }

func (r *Redactor) inspect(key string) (info keyInfo) {
	info.drop = r.drops != nil && r.drops.MatchString(key)
	if r.enabled {
		// A flattened list has keys like http.request.header.authorization.0.
		name := strings.TrimRight(key, "0123456789.")
		info.label, info.hint = labelOf(name), hintOf(name)
		if redacted, changed := r.Text(key); changed {
			info.redacted = redacted
		}
	}
	return info
}

// Drops reports whether attributes with this key are never stored.
func (r *Redactor) Drops(key string) bool { return r.drops != nil && r.keys.Get(key).drop }

// SecretKey reports whether the key has a say in whether its value is a secret, as api_key, phone and
// order_id do. Such a value must go through Attr whole, and not through Text.
func (r *Redactor) SecretKey(key string) bool { return r.keys.Get(key).decides() }

// Attr redacts the attribute in place, and reports whether it is kept. A number that is replaced becomes
// a string.
func (r *Redactor) Attr(a *schema.Attr) (keep bool) {
	info := r.keys.Get(a.Key)
	if info.drop || !r.enabled {
		return !info.drop
	}
	if info.redacted != "" {
		a.Key = info.redacted
	}
	switch v := &a.Value; {
	case v.HasText():
		if !r.wholeValue(info, v) {
			v.Text, _ = r.Text(v.Text)
		}
	case v.Type == schema.TypeInt && (info.hint > hintID || info.label == labelPassword):
		number := schema.String(strconv.FormatInt(v.Int(), 10))
		if r.wholeValue(info, &number) {
			*v = number
		}
	}
	return true
}

// wholeValue reports whether the key alone settles the value, and replaces the value if it is a secret.
func (r *Redactor) wholeValue(info keyInfo, v *schema.Value) bool {
	if !info.decides() {
		return false
	}
	text, open, closing := v.Text, "", ""
	switch v.Type {
	case schema.TypeArray:
		open, closing = `["`, `"]`
	case schema.TypeMap:
		open, closing = `{"`, `":null}`
	}
	if open != "" {
		text = strings.TrimSuffix(strings.TrimPrefix(text, open), closing)
	}
	k := info.label.kindOf(text)
	if k == nil && open == "" && len(text) <= 2*maxCardDigits && count(text, letter) == 0 {
		if info.hint == hintID && count(text, digit) == len(text) {
			return true
		}
		k = info.hint.kindOf(text)
	}
	if k == nil {
		return false
	}
	scheme := info.label.schemeLen(text)
	v.Text = open + text[:scheme] + r.tags.marker(k, text[scheme:]) + closing
	return true
}

// Attrs redacts in place, and returns the attributes that are kept.
func (r *Redactor) Attrs(attrs []schema.Attr) []schema.Attr {
	kept := attrs[:0]
	for i := range attrs {
		if r.Attr(&attrs[i]) {
			kept = append(kept, attrs[i])
		}
	}
	return kept
}

// Origin redacts the resource and the scope in place.
func (r *Redactor) Origin(o *schema.Origin) {
	o.Resource, o.ScopeAttrs = r.Attrs(o.Resource), r.Attrs(o.ScopeAttrs)
	o.ScopeName, _ = r.Text(o.ScopeName)
	o.ScopeVersion, _ = r.Text(o.ScopeVersion)
}
