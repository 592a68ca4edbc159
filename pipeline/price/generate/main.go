// Command generate writes the embedded price list from the figures in Pydantic's genai-prices package.
// Run it from the repository's root. It needs npm and Node.js.
package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
)

// printList prints the list that is bundled with the package, without going to the network.
const printList = `import {waitForUpdate} from "@pydantic/genai-prices";
process.stdout.write(JSON.stringify(await waitForUpdate()));`

// provider and model hold the match rules and rates, and leave out the descriptions.
type provider struct {
	ID            string          `json:"id"`
	ProviderMatch json.RawMessage `json:"provider_match,omitempty"`
	ModelMatch    json.RawMessage `json:"model_match,omitempty"`
	Fallbacks     []string        `json:"fallback_model_providers,omitempty"`
	Models        []model         `json:"models"`
}

type model struct {
	ID     string          `json:"id"`
	Match  json.RawMessage `json:"match"`
	Prices json.RawMessage `json:"prices"`
}

func main() {
	version := flag.String("version", "0.1.13", "version of @pydantic/genai-prices")
	out := flag.String("out", "pipeline/price/list.json", "file to write")
	flag.Parse()
	if err := generate("@pydantic/genai-prices@"+*version, *out); err != nil {
		log.Fatal(err)
	}
}

func generate(pkg, out string) error {
	published, err := fetch(pkg)
	if err != nil {
		return err
	}
	list := struct {
		Source    string     `json:"source"`
		Providers []provider `json:"providers"`
	}{Source: pkg + " (MIT; see NOTICE)"}
	if err := json.Unmarshal(published, &list.Providers); err != nil {
		return fmt.Errorf("reading %s: %w", pkg, err)
	}
	text, err := json.Marshal(list)
	if err != nil {
		return err
	}
	// One model a line, so that a diff shows which prices changed.
	text = bytes.ReplaceAll(text, []byte(`{"id":`), []byte("\n"+`{"id":`))
	return os.WriteFile(out, append(text, '\n'), 0o644)
}

func fetch(pkg string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "genai-prices")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if _, err := run(dir, "npm", "install", "--prefix", dir, "--ignore-scripts", "--no-audit", "--no-fund", pkg); err != nil {
		return nil, err
	}
	return run(dir, "node", "--input-type=module", "--eval", printList)
}

func run(dir, name string, args ...string) ([]byte, error) {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Stderr = dir, os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return out, nil
}
