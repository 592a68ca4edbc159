package redact

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The files hold the output of real instrumentations, with its ids, times, counts and prompts.
func TestRealSpansRaiseNoFalseAlarms(t *testing.T) {
	paths, _ := filepath.Glob("../../testdata/cases/*/*/*.jsonl")
	if len(paths) == 0 {
		t.Fatal("no cases found")
	}
	r := newRedactor(t)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(data)) {
			for _, m := range r.find(line) {
				if found := line[m.start:m.end]; !strings.HasSuffix(found, "@example.com") {
					t.Errorf("%s: %q is taken for a %s", path, found, m.kind.name)
				}
			}
		}
	}
}
