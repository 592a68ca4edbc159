// Package cases loads the accounting cases under testdata/cases: small OTLP inputs with their right answers.
package cases

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
)

// costTolerance allows for rounding each call to a billionth of a dollar.
const costTolerance = 2e-8

// Case is one input and its right answer.
type Case struct {
	// Name is like "captured/google-adk".
	Name string `json:"-"`
	// About says what is tricky.
	About string `json:"about"`
	// Spans and Logs hold one OTLP/JSON export request each, in arrival order.
	Spans, Logs [][]byte `json:"-"`
	// Traces holds the expected values by trace id, in hex.
	Traces map[string]Values `json:"traces"`
}

// Values is a trace's fields under their names in the REST API, as encoding/json decodes them.
type Values map[string]any

// All returns every case, by name.
func All(t testing.TB) []Case {
	t.Helper()
	_, file, _, _ := runtime.Caller(0)
	files, _ := filepath.Glob(filepath.Join(filepath.Dir(file), "..", "..", "testdata", "cases", "*", "*", "expect.json"))
	if len(files) == 0 {
		t.Fatal("found no cases under testdata/cases")
	}
	all := make([]Case, len(files))
	for i, file := range files {
		var err error
		if all[i], err = load(filepath.Dir(file)); err != nil {
			t.Fatalf("case %s: %v", filepath.Dir(file), err)
		}
	}
	return all
}

func load(dir string) (c Case, err error) {
	expected, err := os.ReadFile(filepath.Join(dir, "expect.json"))
	if err != nil {
		return c, err
	}
	c.Name = filepath.Base(filepath.Dir(dir)) + "/" + filepath.Base(dir)
	if c.Spans, err = readLines(filepath.Join(dir, "spans.jsonl")); err != nil {
		return c, err
	}
	if c.Logs, err = readLines(filepath.Join(dir, "logs.jsonl")); err != nil {
		return c, err
	}
	err = json.Unmarshal(expected, &c)
	return c, err
}

// readLines returns the lines of a file or of its gzipped form, and none if there is neither.
func readLines(path string) ([][]byte, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		data, err = readGzip(path + ".gz")
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return bytes.FieldsFunc(data, func(r rune) bool { return r == '\n' }), err
}

func readGzip(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	reader, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}

// Diff describes each expected value that got lacks or has otherwise.
func (want Values) Diff(got map[string]any) (faults []string) {
	for _, name := range slices.Sorted(maps.Keys(want)) {
		expected, isNumber := want[name].(float64)
		actual, bothNumbers := got[name].(float64)
		if isNumber && bothNumbers && math.Abs(expected-actual) <= costTolerance || want[name] == got[name] {
			continue
		}
		faults = append(faults, fmt.Sprintf("%s is %v, not %v", name, got[name], want[name]))
	}
	return faults
}
