package dialect

import (
	"strings"

	"github.com/zeebo/xxh3"

	"spanledger/pipeline/facts/toolspec"
)

const (
	maxCatalogs = 256
	// sdkAttrLimit is where OpenTelemetry SDKs start to drop attributes, definitions among them.
	sdkAttrLimit = 128
)

// catalog is tool definitions, read once however many requests repeat them.
type catalog struct {
	toolspec.Catalog
	encoded string
}

// catalog returns the tools that the span offers, which may be none.
func (in *Interpreter) catalog(r *reading) *catalog {
	document, key := r.raw(toolDefinitions), uint64(0)
	partial := false
	if document == "" {
		key = hashDefinitions(r.listed)
		partial = key != 0 && len(r.span.Attrs) >= sdkAttrLimit
	}
	if document == "" && key == 0 && len(in.answer.requests) > 0 {
		document = in.toolsInRequest(r.raw(messages, input))
	}
	if document != "" {
		key = xxh3.HashString(document)
	}
	if partial {
		key = ^key
	}
	c := in.catalogs[key]
	if c == nil {
		c = newCatalog(document, r.listed, partial)
		if len(in.catalogs) >= maxCatalogs {
			clear(in.catalogs)
		}
		in.catalogs[key] = c
	}
	return c
}

func hashDefinitions(values []listedValue) (hash uint64) {
	for i := range values {
		if f := values[i].field; f == toolDefinition || f == definedName || f == definedParameters {
			hash += xxh3.HashStringSeed(values[i].text, uint64(values[i].index))
		}
	}
	return hash
}

func newCatalog(document string, values []listedValue, partial bool) *catalog {
	c := &catalog{Catalog: toolspec.Catalog{Partial: partial}}
	if document != "" {
		c.Add(document)
		values = nil
	}
	parameters := map[uint32]string{}
	for _, value := range values {
		if value.field == definedParameters {
			parameters[value.index] = value.text
		}
	}
	for _, value := range values {
		switch value.field {
		case toolDefinition:
			c.Add(value.text)
		case definedName:
			c.AddTool(value.text, parameters[value.index])
		}
	}
	c.encoded = c.Encode()
	return c
}

// toolsInRequest finds the list of tools in a whole request without parsing its messages. Inside a message's
// text the quote would be escaped, and so does not match.
func (in *Interpreter) toolsInRequest(request string) string {
	const key = `"tools":`
	if !strings.HasPrefix(request, "{") {
		return ""
	}
	_, rest, _ := strings.Cut(request, key)
	if !strings.HasPrefix(strings.TrimPrefix(rest, " "), "[{") {
		return ""
	}
	var tools string
	in.json.ResetBytes(bytesOf(rest))
	if readRaw(&in.json, &tools) != nil {
		return ""
	}
	return tools
}
