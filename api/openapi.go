package api

import (
	"net/http"
	"reflect"
	"strconv"

	"github.com/danielgtaylor/huma/v2"

	"spanledger/query"
	"spanledger/schema"
)

// humaConfig leaves out huma's documentation page, which loads its script from another host, and its $schema links.
func humaConfig(version string) huma.Config {
	config := huma.DefaultConfig("Spanledger", version)
	config.Info.Description = "Exact token, cost, tool and guardrail figures for LLM agents."
	config.OpenAPIPath = Prefix + "/openapi"
	config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", nil
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{keyScheme: {
		Type: "http", Scheme: "bearer", Description: "A key from `spanledger keys create`. On loopback none is needed.",
	}}
	config.Transformers = []huma.Transformer{explainValidation}
	config.Formats = map[string]huma.Format{
		jsonType: huma.DefaultJSONFormat,
		"json":   huma.DefaultJSONFormat,
		csvType:  {Marshal: writeCSV, Unmarshal: refuseCSV},
	}

	text := reflect.TypeFor[string]()
	for own, wire := range map[reflect.Type]reflect.Type{
		reflect.TypeFor[schema.TraceID]():     text,
		reflect.TypeFor[schema.SpanID]():      text,
		reflect.TypeFor[schema.Kind]():        text,
		reflect.TypeFor[query.OptionalText](): reflect.TypeFor[*string](),
		reflect.TypeFor[schema.Value]():       reflect.TypeFor[any](),
	} {
		config.Components.Schemas.RegisterTypeAlias(own, wire)
	}
	return config
}

func refuseCSV([]byte, any) error { return huma.ErrUnknownContentType }

// describeShared declares the parameters that Router reads, and the CSV form of an answer.
func describeShared(op *huma.Operation, tabular bool) {
	op.Parameters = append(op.Parameters, &huma.Param{
		Name: projectParam, In: "query", Schema: &huma.Schema{Type: huma.TypeString},
		Description: "The project to use, instead of the server's default. With a key, only the key's own.",
	})
	if !tabular {
		return
	}
	op.Parameters = append(op.Parameters, &huma.Param{
		Name: formatParam, In: "query", Schema: &huma.Schema{Type: huma.TypeString, Enum: []any{"json", "csv"}},
		Description: "The form of the answer, instead of what the Accept header asks for.",
	})
	op.Responses = map[string]*huma.Response{strconv.Itoa(http.StatusOK): {
		Content: map[string]*huma.MediaType{jsonType: {}, csvType: {Schema: &huma.Schema{Type: huma.TypeString}}},
	}}
}
