package pipeline

import (
	"strings"

	"spanledger/pipeline/otlp"
	"spanledger/schema"
)

const (
	maxCachedOrigins = 4096
	// maxCachedOriginBytes keeps huge resources, which only a hostile sender has, from filling memory.
	maxCachedOriginBytes = 16 << 10
)

// origin is a redacted resource and scope in the forms in which it is stored. It owns its strings.
type origin struct {
	schema.Origin
	json, wire string
}

// origin swaps a borrowed origin for its redacted form.
func (s *Scrubber) origin(sent **schema.Origin) *origin {
	hash := (*sent).Hash
	known, found := s.origins[hash]
	if !found {
		known = s.redactOrigin(*sent)
		if len(s.origins) >= maxCachedOrigins || len(known.wire) > maxCachedOriginBytes {
			clear(s.origins)
		}
		if hash != 0 {
			s.origins[hash] = known
		}
	}
	*sent = &known.Origin
	return known
}

func (s *Scrubber) redactOrigin(sent *schema.Origin) *origin {
	o := &origin{Origin: schema.Origin{
		Hash: sent.Hash, Resource: cloneAttrs(sent.Resource), ScopeAttrs: cloneAttrs(sent.ScopeAttrs),
		ScopeName: strings.Clone(sent.ScopeName), ScopeVersion: strings.Clone(sent.ScopeVersion),
	}}
	s.redactor.Origin(&o.Origin)
	// Every value has a JSON form, so there is no error to handle.
	encoded, _ := o.MarshalJSON()
	o.json, o.wire = string(encoded), string(otlp.AppendOrigin(nil, &o.Origin))
	return o
}

func cloneAttrs(attrs []schema.Attr) []schema.Attr {
	owned := make([]schema.Attr, len(attrs))
	for i, attr := range attrs {
		attr.Key, attr.Value.Text = strings.Clone(attr.Key), strings.Clone(attr.Value.Text)
		owned[i] = attr
	}
	return owned
}
