package config

import (
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

// Reference renders a Markdown table of every setting in defaults, a struct or a pointer to one.
func Reference(defaults any) string {
	original := reflect.Indirect(reflect.ValueOf(defaults))
	root := reflect.New(original.Type()).Elem()
	root.Set(original)

	var table strings.Builder
	table.WriteString("| Key | Variable | Default | Meaning |\n|---|---|---|---|\n")
	for _, s := range settingsOf(root.Type(), "", func() reflect.Value { return root }) {
		writeRow(&table, s, s.variable(), formatDefault(s.value()))
		if s.Type.Kind() == reflect.Slice {
			for _, item := range settingsOf(s.Type.Elem(), s.path+"[]", nil) {
				writeRow(&table, item, "", "")
			}
		}
	}
	return table.String()
}

func writeRow(table *strings.Builder, s setting, variable, value string) {
	for _, cell := range []string{code(s.path), code(variable), code(value), s.Tag.Get("help")} {
		table.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
	}
	table.WriteString("|\n")
}

func code(text string) string {
	if text == "" {
		return ""
	}
	return "`" + text + "`"
}

func formatDefault(v reflect.Value) string {
	if v = reflect.Indirect(v); !v.IsValid() || !isTextual(v.Type()) {
		return ""
	}
	if d, ok := reflect.TypeAssert[time.Duration](v); ok {
		return model.Duration(d).String()
	}
	if isScalar(v.Type()) {
		return fmt.Sprint(v.Interface())
	}
	list := make([]string, v.Len())
	for i := range list {
		list[i] = formatDefault(v.Index(i))
	}
	return strings.Join(list, ", ")
}
