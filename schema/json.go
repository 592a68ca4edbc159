package schema

import (
	"encoding/json"
	"math"
	"strings"
)

// MarshalJSON writes the value as plain JSON. A double keeps its decimal point, bytes become base64, and a
// number that JSON lacks becomes a string.
func (v Value) MarshalJSON() ([]byte, error) {
	switch v.Type {
	case TypeString:
		return json.Marshal(v.Text)
	case TypeBytes:
		return json.Marshal([]byte(v.Text))
	case TypeArray, TypeMap:
		if !json.Valid([]byte(v.Text)) {
			return json.Marshal(v.Text)
		}
		return []byte(v.Text), nil
	case TypeDouble:
		text := string(v.AppendText(nil))
		if math.IsNaN(v.Double()) || math.IsInf(v.Double(), 0) {
			return json.Marshal(text)
		}
		if !strings.ContainsAny(text, ".e") {
			text += ".0"
		}
		return []byte(text), nil
	case TypeInt, TypeBool:
		return v.AppendText(nil), nil
	default:
		return []byte("null"), nil
	}
}

// AttrMap indexes attributes by key, for JSON. Of two with one key, the later wins.
func AttrMap(attrs []Attr) map[string]Value {
	byKey := make(map[string]Value, len(attrs))
	for _, attr := range attrs {
		byKey[attr.Key] = attr.Value
	}
	return byKey
}

// MarshalJSON writes the origin as it is stored.
func (o *Origin) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Resource     map[string]Value `json:"resource"`
		Scope        string           `json:"scope"`
		ScopeVersion string           `json:"scope_version,omitempty"`
		ScopeAttrs   map[string]Value `json:"scope_attributes,omitempty"`
	}{AttrMap(o.Resource), o.ScopeName, o.ScopeVersion, AttrMap(o.ScopeAttrs)})
}

// CallContext is the stored form of a call's user, session and attributes, where they are not the trace's.
type CallContext struct {
	UserID    string            `json:"user_id"`
	SessionID string            `json:"session_id"`
	Attrs     map[string]string `json:"attrs"`
}
