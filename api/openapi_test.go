package api_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"spanledger/api"
)

var pathParameter = regexp.MustCompile(`\{\w+\}`)

func spec(t *testing.T, handler http.Handler) object {
	t.Helper()
	return decode(t, send(handler, http.MethodGet, api.Prefix+"/openapi.json"), http.StatusOK)
}

func checkAgainstSpec(t *testing.T, handler http.Handler, path string, body object) {
	t.Helper()
	document := spec(t, handler)
	for template := range document.at("paths") {
		if !regexp.MustCompile("^" + pathParameter.ReplaceAllString(template, "[^/]+") + "$").MatchString(path) {
			continue
		}
		content := document.at("paths").at(template).at("get").at("responses").at("200").at("content")
		compiler := jsonschema.NewCompiler()
		if err := compiler.AddResource("spec.json", map[string]any(document)); err != nil {
			t.Fatal(err)
		}
		described, err := compiler.Compile("spec.json" + content.at("application/json").at("schema")["$ref"].(string))
		if err == nil {
			err = described.Validate(map[string]any(body))
		}
		if err != nil {
			t.Errorf("%s does not answer as described: %.2000v", path, err)
		}
		return
	}
	t.Errorf("%s is not described", path)
}

func TestEveryOperationTakesAProjectAndRefusesUnknownParameters(t *testing.T) {
	handler := api.New(api.Options{})
	document := spec(t, handler)
	has(t, document, object{"openapi": "3.1.0"})
	if len(document.at("paths")) == 0 {
		t.Fatal("no paths are described")
	}
	for template := range document.at("paths") {
		answer := send(handler, http.MethodGet, pathParameter.ReplaceAllString(template, "x")+"?projet=a")
		has(t, decode(t, answer, http.StatusBadRequest), object{"detail": `projet: unknown parameter (did you mean "project"?)`})
	}
}

func TestTheDescriptionNamesNoOtherHost(t *testing.T) {
	handler := api.New(api.Options{})
	text := send(handler, http.MethodGet, api.Prefix+"/openapi.json").Body.String()
	if strings.Contains(text, `"$ref":"http`) || strings.Contains(text, `"$schema"`) {
		t.Error("the description refers to an outside schema")
	}
	decode(t, send(handler, http.MethodGet, "/docs"), http.StatusNotFound)
}
