package otlp

import (
	"bytes"

	"github.com/zeebo/xxh3"

	"spanledger/schema"
)

// origin is the current resource and scope.
type origin struct {
	resource, scope originPart
	name, version   string
	// encoded is a copy of what readEncoded last read, since neighbouring spans mostly share it.
	encoded []byte
	lent    schema.Origin
	// lentAttrs backs the attributes of lent.
	lentAttrs []schema.Attr
}

type originPart struct {
	attrs  []schema.Attr
	values values
	hash   uint64
	// cursor lives here because on the stack it would escape.
	cursor fields
	fault  fault
}

func (o *origin) fault() fault { return o.resource.fault.or(o.scope.fault) }

// lend makes a copy that a visitor may change.
func (o *origin) lend() *schema.Origin {
	o.lentAttrs = append(append(o.lentAttrs[:0], o.resource.attrs...), o.scope.attrs...)
	split := len(o.resource.attrs)
	o.lent = schema.Origin{
		Hash:         max(o.scope.hash, 1),
		Resource:     o.lentAttrs[:split:split],
		ScopeName:    o.name,
		ScopeVersion: o.version,
		ScopeAttrs:   o.lentAttrs[split:],
	}
	return &o.lent
}

func (o *origin) readEncoded(encoded []byte) {
	if len(encoded) > 0 && bytes.Equal(encoded, o.encoded) {
		return
	}
	o.encoded = append(o.encoded[:0], encoded...)
	own := o.encoded
	o.readResource(stringOf(own), originResource)
	o.readScope(stringOf(own), originScope)
	o.encoded = own // readResource empties it.
}

// readResource finds the resource anywhere in its parent message.
func (o *origin) readResource(parent string, tag uint64) {
	o.encoded = o.encoded[:0]
	o.resource.read(parent, tag, 0, func(f *fields) {
		if f.tag == resourceAttr {
			f.note(o.resource.addAttr(f.text()))
		}
	})
}

// readScope finds the scope anywhere in its parent message. The resource must have been read.
func (o *origin) readScope(parent string, tag uint64) {
	o.name, o.version = "", ""
	o.scope.read(parent, tag, o.resource.hash, func(f *fields) {
		switch f.tag {
		case scopeName:
			o.name = f.text()
		case scopeVersion:
			o.version = f.text()
		case scopeAttr:
			f.note(o.scope.addAttr(f.text()))
		}
	})
}

func (p *originPart) read(parent string, tag, seed uint64, readField func(*fields)) {
	p.attrs, p.hash, p.fault = p.attrs[:0], seed+1, sound
	p.values.reset()
	size := 0
	whole := eachField(parent, tag, func(message string) {
		if size += len(message); size > MaxOriginBytes {
			p.fault = faultOriginSize
			return
		}
		p.hash = xxh3.HashStringSeed(message, p.hash)
		p.cursor = fields{message: message}
		for p.cursor.next() {
			readField(&p.cursor)
		}
		p.fault = p.fault.or(p.cursor.fault)
	})
	if !whole {
		p.fault = faultWire
	}
}

func (p *originPart) addAttr(message string) fault {
	if len(p.attrs) == MaxOriginAttrs {
		return faultOriginSize
	}
	return p.values.addAttr(&p.attrs, message)
}
