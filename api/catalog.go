package api

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"spanledger/query"
	"spanledger/schema"
)

// Catalog is the answer of /catalog.
type Catalog struct {
	Measures     []CatalogMeasure `json:"measures"`
	Dimensions   []CatalogField   `json:"dimensions" doc:"What measures can be grouped and filtered by."`
	FilterFields []CatalogField   `json:"filter_fields" doc:"What filters can test besides dimensions. Each is the whole trace's value."`
	Findings     []string         `json:"findings" doc:"The values of the dimension finding."`
}

// CatalogMeasure describes a measure.
type CatalogMeasure struct {
	Name        string             `json:"name"`
	Description string             `json:"description"`
	Unit        schema.Unit        `json:"unit"`
	Kind        schema.MeasureKind `json:"kind"`
	Grain       schema.Grain       `json:"grain" doc:"A call measure sits at each call's end, and a trace measure at the trace's start."`
	Dimensions  []string           `json:"dimensions" doc:"What it can be grouped by."`
}

// CatalogField describes a dimension or a field of filters.
type CatalogField struct {
	Name        string           `json:"name"`
	Description string           `json:"description"`
	Type        schema.FieldType `json:"type"`
}

type valuesInput struct {
	Dimension string `path:"dimension" example:"model"`
	Contains  string `query:"contains" doc:"Keeps the values that hold this text."`
	Filter    string `query:"filter" doc:"A condition in the filter language."`
	Range
	Limit int `query:"limit" minimum:"1" doc:"The most values. By default 1000."`
}

// Values is the answer of /dimensions/{dimension}/values.
type Values query.ValuesResult

// Table implements Tabular.
func (v Values) Table() ([]string, any) { return columnsOf(v.Values), v.Values }

func (v Values) continuation() (string, bool) { return "", v.Cut }

func (h handlers) addCatalog(r *Router) {
	Route(r, huma.Operation{OperationID: "catalog", Path: "/catalog", Summary: "Every measure and dimension"}, catalog)
	Route(r, huma.Operation{
		OperationID: "dimension-values", Path: "/dimensions/{dimension}/values",
		Summary: "The values of a dimension, the most frequent first",
	}, h.values)
}

func catalog(context.Context, string, *struct{}) (Catalog, error) {
	answer := Catalog{
		Dimensions: describeFields(schema.Dimensions), FilterFields: describeFields(schema.TraceFields),
		Findings: schema.FindingTypes,
	}
	for _, m := range schema.Measures {
		answer.Measures = append(answer.Measures, CatalogMeasure{m.Name, m.Description, m.Unit, m.Kind, m.Grain(), m.Dimensions()})
	}
	return answer, nil
}

func describeFields(fields []schema.Dimension) (described []CatalogField) {
	for _, field := range fields {
		described = append(described, CatalogField{field.Name, field.Description, field.Type})
	}
	return described
}

func (h handlers) values(ctx context.Context, project string, in *valuesInput) (Values, error) {
	scope, err := in.scope(project)
	if err != nil {
		return Values{}, err
	}
	result, err := h.reader.Values(ctx, query.ValuesRequest{
		Project: project, From: scope.From, To: scope.To,
		Dimension: in.Dimension, Contains: in.Contains, Filter: in.Filter, Limit: in.Limit,
	})
	if err != nil {
		return Values{}, err
	}
	return Values(*result), nil
}
