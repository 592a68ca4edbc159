package api

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"spanledger/internal/suggest"
)

// checkQuery refuses whatever would otherwise be ignored: a filter that is dropped gives a wrong number.
func checkQuery(ctx huma.Context) *huma.ErrorModel {
	given, err := url.ParseQuery(ctx.URL().RawQuery)
	if err != nil {
		return problem(http.StatusBadRequest, "the query string needs percent-encoding: "+err.Error())
	}
	known := map[string]*huma.Param{}
	for _, param := range ctx.Operation().Parameters {
		if param.In == "query" {
			known[param.Name] = param
		}
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		param, values := known[name], given[name]
		switch {
		case param == nil:
			return badParameter(name, "unknown parameter"+choices(name, slices.Sorted(maps.Keys(known))))
		case len(values) > 1:
			return badParameter(name, "given more than once (a list is separated by commas)")
		}
		if allowed := enumOf(param); len(allowed) > 0 && values[0] != "" && !slices.Contains(allowed, values[0]) {
			return badParameter(name, fmt.Sprintf("unknown value %q%s", values[0], choices(values[0], allowed)))
		}
	}
	return nil
}

func enumOf(param *huma.Param) (allowed []string) {
	for _, value := range param.Schema.Enum {
		allowed = append(allowed, fmt.Sprint(value))
	}
	return allowed
}

// choices names the nearest spelling or, if none is near, all of them.
func choices(word string, valid []string) string {
	if hint := suggest.Hint(word, valid); hint != "" {
		return hint
	}
	return " (use one of " + strings.Join(valid, ", ") + ")"
}
