package config

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"spanledger/internal/suggest"
)

const variablePrefix = "SPANLEDGER_"

func (s setting) variable() string {
	return variablePrefix + strings.ToUpper(strings.NewReplacer(".", "_", "-", "_").Replace(s.path))
}

func applyEnvironment(root reflect.Value, env map[string]string) error {
	var known []string
	var mistakes []error
	for _, s := range settingsOf(root.Type(), "", func() reflect.Value { return root }) {
		known = append(known, s.variable())
		if text, set := env[s.variable()]; set {
			mistakes = append(mistakes, s.override(text, env))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		mistakes = append(mistakes, checkSpelling(name, known))
	}
	return errors.Join(mistakes...)
}

// override takes plain values as text, and anything with more structure as YAML. An empty variable
// empties text or a list, and leaves other settings alone.
func (s setting) override(text string, env map[string]string) error {
	t := base(s.Type)
	if !isTextual(t) || decodesItself(t) {
		return decodeDocument(s.variable(), text, s.value(), env)
	}
	if text == "" && t.Kind() != reflect.String && t.Kind() != reflect.Slice {
		return nil
	}
	if err := setText(allocate(s.value()), text); err != nil {
		return fmt.Errorf("%s: %w", s.variable(), err)
	}
	return nil
}

// checkSpelling refuses only a slip of a known name. Other SPANLEDGER_* variables belong to
// commands and SDKs, or come from Kubernetes, which makes some for every service.
func checkSpelling(name string, known []string) error {
	key, ours := strings.CutPrefix(name, variablePrefix)
	if !ours {
		return nil
	}
	nearest := suggest.Nearest(name, known)
	if nearest == name || levenshtein.ComputeDistance(name, nearest) > min(2, len(key)/6) {
		return nil
	}
	return fmt.Errorf("unknown variable %s%s", name, suggest.Hint(name, known))
}
