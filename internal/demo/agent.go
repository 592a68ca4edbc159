package demo

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
)

//go:embed agents.yaml
var agentsYAML string

// agent is one entry of agents.yaml. One with no sessions of its own works for another.
type agent struct {
	Name    string `yaml:"name"`
	Service string `yaml:"service"`
	Version string `yaml:"version"`
	// Models is drawn from evenly, so a name may repeat.
	Models          []string `yaml:"models"`
	SessionsPerHour float64  `yaml:"sessions_per_hour"`
	OfficeHours     bool     `yaml:"office_hours"`
	Users           int      `yaml:"users"`
	// PromptTokens is the size of the full instructions, of which Instructions is the gist.
	PromptTokens    int64             `yaml:"prompt_tokens"`
	Cached          bool              `yaml:"cached"`
	Retrieves       string            `yaml:"retrieves"`
	InputGuardrail  string            `yaml:"input_guardrail"`
	OutputGuardrail string            `yaml:"output_guardrail"`
	Score           string            `yaml:"score"`
	Instructions    string            `yaml:"instructions"`
	Tools           map[string]string `yaml:"tools"`
	Conversations   [][]turn          `yaml:"conversations"`

	// instructions and definitions are attribute values.
	instructions, definitions string
}

// turn is a request, the tool calls that it leads to, and the answer.
type turn struct {
	Ask    string     `yaml:"ask"`
	Calls  []toolCall `yaml:"calls"`
	Answer string     `yaml:"answer"`
}

type toolCall struct {
	Tool   string `yaml:"tool"`
	Args   string `yaml:"args"`
	Result string `yaml:"result"`
	// Tokens is the size of the rest of a result, of which Result is an excerpt.
	Tokens int64 `yaml:"tokens"`
	// Agent does the tool's work, and its answer is the result.
	Agent string `yaml:"agent"`
}

func loadAgents() ([]*agent, error) {
	var agents []*agent
	if err := yaml.UnmarshalWithOptions([]byte(agentsYAML), &agents, yaml.Strict()); err != nil {
		return nil, fmt.Errorf("demo agents: %w", err)
	}
	for _, a := range agents {
		a.instructions = "[" + textPart(a.Instructions) + "]"
		if err := a.defineTools(); err != nil {
			return nil, fmt.Errorf("demo agent %s: %w", a.Name, err)
		}
	}
	return agents, nil
}

// defineTools gives each tool the schema that its calls fit.
func (a *agent) defineTools() error {
	type object = map[string]any
	numbers := strings.NewReplacer("<number>", "1", "<price>", "1")
	examples := map[string]object{}
	for _, t := range slices.Concat(a.Conversations...) {
		for _, call := range t.Calls {
			var args object
			if err := json.Unmarshal([]byte(numbers.Replace(call.Args)), &args); err != nil {
				return fmt.Errorf("arguments of %s: %w", call.Tool, err)
			}
			examples[call.Tool] = args
		}
	}
	var definitions []object
	for _, name := range slices.Sorted(maps.Keys(a.Tools)) {
		properties := object{}
		for key, value := range examples[name] {
			properties[key] = object{"type": "string"}
			if _, ok := value.(float64); ok {
				properties[key] = object{"type": "number"}
			}
		}
		definitions = append(definitions, object{
			"type": "function", "name": name, "description": a.Tools[name],
			"parameters": object{"type": "object", "properties": properties, "required": slices.Sorted(maps.Keys(properties))},
		})
	}
	text, err := json.Marshal(definitions)
	a.definitions = string(text)
	return err
}
