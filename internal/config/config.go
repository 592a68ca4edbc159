// Package config fills a settings struct from a YAML file and the environment, and documents it.
// It knows no setting: names come from `yaml` tags and descriptions from `help` tags.
package config

import (
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileBytes = 4 << 20

// Load changes the struct that into points at, which holds the defaults: first by the YAML file at
// path (if not ""), then by the SPANLEDGER_* variables in environ.
//
// Values in the file may use ${NAME} and ${NAME:-default}; $${ is a literal ${. A key with no value
// keeps its default. A field that implements yaml.NodeUnmarshaler gets its part of the tree, with
// variables and aliases resolved. The error has one line for each mistake and quotes no value.
func Load(path string, into any, environ []string) error {
	target := reflect.ValueOf(into)
	if target.Kind() != reflect.Pointer || target.Elem().Kind() != reflect.Struct {
		return fmt.Errorf("config.Load needs a pointer to a struct, not %T", into)
	}
	env := make(map[string]string, len(environ))
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	var fileErr error
	if path != "" {
		text, err := readText(path)
		if err != nil {
			return fmt.Errorf("config: %w", err)
		}
		fileErr = decodeDocument(path, text, target.Elem(), env)
	}
	return errors.Join(fileErr, applyEnvironment(target.Elem(), env))
}

func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	data, err := io.ReadAll(io.LimitReader(text, maxFileBytes+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxFileBytes {
		return "", fmt.Errorf("%s is over the limit of %d MiB", path, maxFileBytes>>20)
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), nil
}
