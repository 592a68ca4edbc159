package app

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spanledger/internal/config"
)

var update = flag.Bool("update", false, "rewrite the generated part of docs/configuration.md")

func TestTheSettingsPageIsCurrent(t *testing.T) {
	const path, marker = "../../docs/configuration.md", "<!-- Generated from here on: go test ./internal/app -update -->\n\n"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	written, _, _ := strings.Cut(string(page), marker)
	want := written + marker + config.Reference(DefaultConfig())
	if *update {
		page, err = []byte(want), os.WriteFile(path, []byte(want), 0o644)
	}
	if err != nil || string(page) != want {
		t.Fatalf("%s is stale: run go test ./internal/app -update (%v)", path, err)
	}
}

func TestPathsInTheFileAreRelativeToIt(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "spanledger.yaml")
	if err := os.WriteFile(path, []byte("data: state\nprices: {file: own.yaml, list: ignored.json}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SPANLEDGER_PRICES_LIST", "here.json")
	c, err := LoadConfig(path)
	if err != nil || c.Data != filepath.Join(dir, "state") || c.Prices.File != filepath.Join(dir, "own.yaml") || c.Prices.List != "here.json" {
		t.Fatalf("data %q, prices %+v, error %v", c.Data, c.Prices, err)
	}
}

func TestTheDefaultsAndTheDeployedSettingsAreValid(t *testing.T) {
	deployed, err := os.ReadFile("../../deploy/spanledger.yaml")
	if err != nil {
		t.Fatal(err)
	}
	os.Expand(string(deployed), func(variable string) string {
		if !strings.Contains(variable, ":-") {
			t.Setenv(variable, "x")
		}
		return ""
	})
	for _, path := range []string{"", "../../deploy/spanledger.yaml"} {
		c, err := LoadConfig(path)
		if err == nil {
			err = c.Validate()
		}
		if err != nil {
			t.Errorf("%q: %v", path, err)
		}
	}
}
