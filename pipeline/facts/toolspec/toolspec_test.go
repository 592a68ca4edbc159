package toolspec

import "testing"

const booking = `{"name":"book","parameters":{"type":"object","required":["city"],
	"$defs":{"Guest":{"type":"object","required":["name"],"properties":{"name":{"type":"string"},"next":{"$ref":"#/$defs/Guest"}}}},
	"properties":{
		"city":{"type":"STRING","pattern":"^[A-Z]"}, "nights":{"type":"integer","minimum":1},
		"room":{"enum":["single","double"]}, "note":{"anyOf":[{"type":"string"},{"type":"boolean"}]},
		"guests":{"type":"array","items":{"$ref":"#/$defs/Guest"}}, "extras":{"type":"object"}, "a b":{"type":"number"}}}}`

func TestCheck(t *testing.T) {
	var full Catalog
	full.Add(booking)
	stored := Decode(full.Encode())
	for _, c := range []struct {
		arguments, fault string
		needsValues      bool
	}{
		{`{"city":"Oslo","nights":2.0,"room":"double","note":null,"guests":[{"name":"A"}],"extras":{"x":1},"a b":0.5}`, "", false},
		{`{"city":"[email:3fa9]","room":"[email:3fa9]"}`, "", false},
		{`{}`, "field city is required and missing", false},
		{`{"city":"Oslo","pets":1}`, "field pets is not in the schema", false},
		{`{"city":"Oslo","nights":"2"}`, "field nights cannot be a string", false},
		{`{"city":"Oslo","nights":1.5}`, "field nights cannot be a fraction", false},
		{`{"city":"Oslo","room":"suite"}`, "field room is not one of the allowed values", false},
		{`{"city":"Oslo","note":1}`, "field note fits none of its alternatives", false},
		{`{"city":"Oslo","guests":[{"name":"A"},{"name":1}]}`, "field guests.name cannot be a number", false},
		{`{"city":"Oslo","nights":0}`, "field nights is outside its declared limits", true},
		{`{"city":"oslo"}`, "field city is outside its declared limits", true},
	} {
		if got := full.CheckValues("book", c.arguments); got != c.fault {
			t.Errorf("the values %s give %q", c.arguments, got)
		}
		shape, _, _ := new(Shaper).Shape([]byte(c.arguments))
		if got := stored.CheckShape("book", string(shape)); got != c.fault && !c.needsValues || got != "" && c.needsValues {
			t.Errorf("the shape %s of %s gives %q", shape, c.arguments, got)
		}
	}
}

func TestDefinitionFormats(t *testing.T) {
	const schema = `{"properties":{}}`
	for _, definitions := range []string{
		`[{"type":"function","function":{"name":"a","parameters":` + schema + `}}]`,
		`[{"name":"a","input_schema":` + schema + `}]`,
		`[{"toolSpec":{"name":"a","inputSchema":{"json":` + schema + `}}}]`,
		`[{"functionDeclarations":[{"name":"a","parameters":` + schema + `}]}]`,
		`["{\"name\":\"a\",\"inputSchema\":{\"properties\":{}}}"]`,
	} {
		var c Catalog
		if c.Add(definitions); c.Partial || c.CheckShape("a", `{"x":0}`) == "" {
			t.Errorf("%s gives %s", definitions, c.Encode())
		}
	}
}

func TestShapeRefusesWhatIsNotJSON(t *testing.T) {
	for _, text := range []string{``, `{"a":`, `{"a":1}}`, `{} {}`, `{'a':1}`, `{"a":1,}`} {
		if _, _, ok := new(Shaper).Shape([]byte(text)); ok {
			t.Errorf("%q is taken for JSON", text)
		}
	}
}
