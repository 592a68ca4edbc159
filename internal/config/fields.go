package config

import (
	"reflect"
	"slices"
	"strings"
)

// field is a struct field that has a key.
type field struct {
	reflect.StructField
	key string
}

type fields []field

// fieldsOf lists a struct's tagged fields, with those of `yaml:",inline"` structs in their place.
func fieldsOf(t reflect.Type) (list fields) {
	if t = base(t); t.Kind() != reflect.Struct {
		return nil
	}
	for f := range t.Fields() {
		key, options, _ := strings.Cut(f.Tag.Get("yaml"), ",")
		switch {
		case strings.Contains(options, "inline"):
			for _, inner := range fieldsOf(f.Type) {
				inner.Index = slices.Concat(f.Index, inner.Index)
				list = append(list, inner)
			}
		case f.IsExported() && key != "" && key != "-":
			list = append(list, field{f, key})
		}
	}
	return list
}

func (list fields) named(key string) (field, bool) {
	for _, f := range list {
		if f.key == key {
			return f, true
		}
	}
	return field{}, false
}

func (list fields) keys() (keys []string) {
	for _, f := range list {
		keys = append(keys, f.key)
	}
	return keys
}

// setting is a field that is not a section.
type setting struct {
	field
	path string
	// value reaches the field from the root, making any optional section on the way.
	value func() reflect.Value
}

func settingsOf(t reflect.Type, path string, section func() reflect.Value) (list []setting) {
	for _, f := range fieldsOf(t) {
		value := func() reflect.Value { return allocate(section()).FieldByIndex(f.Index) }
		if len(fieldsOf(f.Type)) > 0 {
			list = append(list, settingsOf(f.Type, join(path, f.key), value)...)
		} else {
			list = append(list, setting{f, join(path, f.key), value})
		}
	}
	return list
}

func base(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// allocate follows a pointer to a fresh copy of its target, so that shared defaults never change.
func allocate(v reflect.Value) reflect.Value {
	if v.Kind() != reflect.Pointer {
		return v
	}
	fresh := reflect.New(v.Type().Elem())
	if !v.IsNil() {
		fresh.Elem().Set(v.Elem())
	}
	v.Set(fresh)
	return fresh.Elem()
}

func join(path, key string) string { return strings.TrimPrefix(path+"."+key, ".") }
