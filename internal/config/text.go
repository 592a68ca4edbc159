package config

import (
	"encoding"
	"errors"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

// ParseDuration reads Go's durations ("250ms", "1.5h") and those with days or weeks ("7d", "1d12h").
func ParseDuration(text string) (time.Duration, error) {
	if d, err := time.ParseDuration(text); err == nil {
		return d, nil
	}
	d, err := model.ParseDuration(text)
	if err != nil {
		return 0, errors.New("expected a duration with a unit, such as 250ms, 30s, 12h or 7d")
	}
	return time.Duration(d), nil
}

func isScalar(t reflect.Type) bool {
	if reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) {
		return true
	}
	zero := reflect.Zero(t)
	return t.Kind() == reflect.String || t.Kind() == reflect.Bool || zero.CanInt() || zero.CanUint() || zero.CanFloat()
}

// isTextual reports whether setText can fill the type.
func isTextual(t reflect.Type) bool {
	return isScalar(t) || t.Kind() == reflect.Slice && isScalar(t.Elem())
}

// setText reads a value as a file or a variable spells it. Its own errors never quote the text.
func setText(into reflect.Value, text string) error {
	if into.Kind() != reflect.String {
		text = strings.TrimSpace(text)
	}
	switch target := into.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		return target.UnmarshalText([]byte(text))
	case *time.Duration:
		var err error
		*target, err = ParseDuration(text)
		return err
	}
	switch into.Kind() {
	case reflect.String:
		into.SetString(text)
		return nil
	case reflect.Bool:
		return setBool(into, text)
	case reflect.Slice:
		return setList(into, text)
	default:
		return setNumber(into, text)
	}
}

func setBool(into reflect.Value, text string) error {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		into.SetBool(true)
	case "false", "no", "off", "0":
		into.SetBool(false)
	default:
		return errors.New("expected true or false")
	}
	return nil
}

func setNumber(into reflect.Value, text string) error {
	text = strings.ReplaceAll(text, "_", "")
	switch {
	case into.CanInt():
		n, err := strconv.ParseInt(text, 10, into.Type().Bits())
		if err != nil {
			return errors.New("expected a whole number, in digits")
		}
		into.SetInt(n)
	case into.CanUint():
		n, err := strconv.ParseUint(text, 10, into.Type().Bits())
		if err != nil {
			return errors.New("expected a whole number, in digits and not negative")
		}
		into.SetUint(n)
	default:
		n, err := strconv.ParseFloat(text, into.Type().Bits())
		if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
			return errors.New("expected a number, such as 0.25")
		}
		into.SetFloat(n)
	}
	return nil
}

func setList(into reflect.Value, text string) error {
	list := reflect.Zero(into.Type())
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item == "" {
			continue
		}
		value := reflect.New(into.Type().Elem()).Elem()
		if err := setText(value, item); err != nil {
			return err
		}
		list = reflect.Append(list, value)
	}
	into.Set(list)
	return nil
}
