package toolspec

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	maxTools         = 512
	maxToolNameBytes = 256
	// maxSchemaNodes bounds a catalog. Past it, the remaining parts of a schema accept anything.
	maxSchemaNodes = 2048
)

// Catalog is the tools that a model was offered.
type Catalog struct {
	// Tools holds each tool's parameters, or nil where only its name is known.
	Tools map[string]*Schema `json:"t"`
	// Partial says that more tools may have been offered.
	Partial bool `json:"p,omitempty"`

	nodes int
}

// Add reads definitions in any provider's format: one, a list, or a list of them as JSON strings.
func (c *Catalog) Add(definitions string) {
	if !gjson.Valid(definitions) {
		c.Partial = true
		return
	}
	c.add(gjson.Parse(definitions), 0)
}

func (c *Catalog) add(def gjson.Result, depth int) {
	switch {
	case depth > maxDepth:
		c.Partial = true
	case def.IsArray():
		for _, item := range def.Array() {
			c.add(item, depth+1)
		}
	case def.Type == gjson.String && strings.HasPrefix(def.Str, "{"):
		c.add(gjson.Parse(def.Str), depth+1)
	case def.Type == gjson.String:
		c.AddTool(def.Str, "")
	default:
		wrapped := first(def, "function", "toolSpec", "functionDeclarations", "function_declarations")
		if wrapped.Exists() {
			c.add(wrapped, depth+1)
			return
		}
		parameters := first(def, "parameters", "input_schema", "inputSchema.json", "inputSchema",
			"parameters_json_schema", "parametersJsonSchema")
		c.AddTool(def.Get("name").Str, cmp.Or(parameters.Str, parameters.Raw))
	}
}

func first(object gjson.Result, paths ...string) gjson.Result {
	for _, path := range paths {
		if found := object.Get(path); found.Type != gjson.Null {
			return found
		}
	}
	return gjson.Result{}
}

// AddTool adds one tool with the JSON schema of its parameters, which may be empty. A tool with no name is a
// provider's own, or a server of further tools.
func (c *Catalog) AddTool(name, parameters string) {
	if name == "" || len(name) > maxToolNameBytes || len(c.Tools) >= maxTools {
		c.Partial = true
		return
	}
	if c.Tools == nil {
		c.Tools = map[string]*Schema{}
	}
	var root gjson.Result
	if gjson.Valid(parameters) {
		root = gjson.Parse(strings.Clone(parameters))
	}
	compiler := compiler{root: root, nodes: &c.nodes}
	schema := compiler.compile(root, 0)
	if schema != nil {
		schema.hasLimits = compiler.hasLimits
	}
	c.Tools[strings.Clone(name)] = schema
}

// Encode returns the catalog without the limits on values, or "" if it has no tools.
func (c *Catalog) Encode() string {
	if len(c.Tools) == 0 {
		return ""
	}
	encoded, _ := json.Marshal(c) // maps, strings and numbers always encode
	return string(encoded)
}

// Decode reads what Encode wrote. Anything else gives a catalog that finds no fault.
func Decode(encoded string) *Catalog {
	var c Catalog
	if json.Unmarshal([]byte(encoded), &c) != nil {
		return &Catalog{Partial: true}
	}
	return &c
}

// Offers reports whether the tool is in the catalog.
func (c *Catalog) Offers(tool string) bool {
	_, ok := c.Tools[tool]
	return ok
}

// CheckShape says how a shape breaks the tool's schema, or returns "".
func (c *Catalog) CheckShape(tool, shape string) string {
	if shape == "" || shape == NotJSON {
		return ""
	}
	return c.Tools[tool].check(gjson.Parse(shape), false).String()
}

// CheckValues says how valid JSON arguments break the tool's schema, or returns "". It looks only at tools
// with limits that CheckShape cannot see: ranges, lengths, patterns and enums of numbers.
func (c *Catalog) CheckValues(tool, arguments string) string {
	schema := c.Tools[tool]
	if schema == nil || !schema.hasLimits {
		return ""
	}
	return schema.check(gjson.Parse(arguments), true).String()
}
