package query

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"spanledger/schema"
)

// OptionalText is a value that may be missing. In JSON a missing one is null, as it is in metrics.
type OptionalText string

// MarshalJSON writes the text, or null if it is empty.
func (t OptionalText) MarshalJSON() ([]byte, error) {
	if t == "" {
		return []byte("null"), nil
	}
	return json.Marshal(string(t))
}

// Summary is what is known of a trace as a whole. Its figures have the names of the measures that sum them.
type Summary struct {
	TraceID    schema.TraceID `json:"trace_id"`
	Name       string         `json:"name" doc:"The name of the outermost AI span."`
	Start      time.Time      `json:"start"`
	End        time.Time      `json:"end"`
	DurationMS float64        `json:"duration_ms"`

	Service     OptionalText      `json:"service"`
	Environment OptionalText      `json:"environment"`
	Version     OptionalText      `json:"version"`
	Agent       OptionalText      `json:"agent"`
	Workflow    OptionalText      `json:"workflow"`
	Provider    OptionalText      `json:"provider"`
	Model       OptionalText      `json:"model" doc:"The model with most of the trace's tokens."`
	UserID      OptionalText      `json:"user_id"`
	SessionID   OptionalText      `json:"session_id"`
	EvalRunID   OptionalText      `json:"eval_run_id"`
	Attributes  map[string]string `json:"attributes" doc:"Business attributes."`

	Running   bool         `json:"running" doc:"The root span has not arrived."`
	Error     bool         `json:"error" doc:"Some span really failed."`
	Failed    bool         `json:"failed" doc:"The run as a whole failed."`
	ErrorType OptionalText `json:"error_type"`
	Truncated bool         `json:"truncated" doc:"The trace has more spans than a summary covers."`

	Spans     int64 `json:"spans"`
	LLMCalls  int64 `json:"llm_calls"`
	LLMErrors int64 `json:"llm_errors"`
	Steps     int64 `json:"steps"`
	Spend
	ToolCalls         int64 `json:"tool_calls"`
	ToolErrors        int64 `json:"tool_errors"`
	ToolEmpty         int64 `json:"tool_empty"`
	GuardrailChecks   int64 `json:"guardrail_checks"`
	GuardrailTriggers int64 `json:"guardrail_triggers"`
	GuardrailUnknown  int64 `json:"guardrail_unknown"`

	Findings []schema.Finding `json:"findings"`
	Scores   []schema.Score   `json:"scores"`
}

// Spend is tokens and their cost, with the number of calls that the cost leaves out.
type Spend struct {
	InputTokens       int64   `json:"input_tokens"`
	OutputTokens      int64   `json:"output_tokens"`
	TotalTokens       int64   `json:"total_tokens"`
	CacheReadTokens   int64   `json:"cache_read_tokens"`
	CacheWriteTokens  int64   `json:"cache_write_tokens"`
	ReasoningTokens   int64   `json:"reasoning_tokens"`
	CostUSD           float64 `json:"cost_usd"`
	UnpricedCalls     int64   `json:"unpriced_calls"`
	CallsWithoutUsage int64   `json:"calls_without_usage"`

	// cost is what gets summed, since a sum of floats would depend on their order.
	cost schema.Money
}

func (s *Spend) add(more Spend) {
	s.InputTokens += more.InputTokens
	s.OutputTokens += more.OutputTokens
	s.CacheReadTokens += more.CacheReadTokens
	s.CacheWriteTokens += more.CacheWriteTokens
	s.ReasoningTokens += more.ReasoningTokens
	s.UnpricedCalls += more.UnpricedCalls
	s.CallsWithoutUsage += more.CallsWithoutUsage
	s.cost += more.cost
	s.derive()
}

func (s *Spend) derive() { s.TotalTokens, s.CostUSD = s.InputTokens+s.OutputTokens, s.cost.USD() }

// summaryRow is a summary with the part of its details that only the tree shows.
type summaryRow struct {
	Summary
	details schema.Details
	rawID   string
	encoded string
}

func (s *summaryRow) fields() selection {
	return selection{
		{"t.trace_id", &s.rawID}, {"t.details", &s.encoded}, {"t.name", &s.Name}, {"t.attrs", &s.Attributes},
		{"t.start", &s.Start}, {"t.last_end", &s.End},
		{"t.running", &s.Running}, {"t.error", &s.Error}, {"t.failed", &s.Failed}, {"t.truncated", &s.Truncated},
		textField("t.service", &s.Service), textField("t.environment", &s.Environment), textField("t.version", &s.Version),
		textField("t.agent", &s.Agent), textField("t.workflow", &s.Workflow), textField("t.provider", &s.Provider),
		textField("t.model", &s.Model), textField("t.error_type", &s.ErrorType), textField("t.user_id", &s.UserID),
		textField("t.session_id", &s.SessionID), textField("t.eval_run_id", &s.EvalRunID),
		intField("t.spans", &s.Spans), intField("t.steps", &s.Steps),
		intField("t.llm_calls", &s.LLMCalls), intField("t.llm_errors", &s.LLMErrors),
		intField("t.input_tokens", &s.InputTokens), intField("t.output_tokens", &s.OutputTokens),
		intField("t.cache_read_tokens", &s.CacheReadTokens), intField("t.cache_write_tokens", &s.CacheWriteTokens),
		intField("t.reasoning_tokens", &s.ReasoningTokens), intField("t.cost_nanos", (*int64)(&s.cost)),
		intField("t.unpriced_calls", &s.UnpricedCalls), intField("t.calls_without_usage", &s.CallsWithoutUsage),
		intField("t.tool_calls", &s.ToolCalls), intField("t.tool_errors", &s.ToolErrors), intField("t.tool_empty", &s.ToolEmpty),
		intField("t.guardrail_checks", &s.GuardrailChecks), intField("t.guardrail_triggers", &s.GuardrailTriggers),
		intField("t.guardrail_unknown", &s.GuardrailUnknown),
	}
}

// scan reads a row that has the summary's fields, and then the others.
func (s *summaryRow) scan(rows driver.Rows, others ...selected) error {
	if err := append(s.fields(), others...).scan(rows); err != nil {
		return err
	}
	copy(s.TraceID[:], s.rawID)
	if s.encoded != "" {
		if err := json.Unmarshal([]byte(s.encoded), &s.details); err != nil {
			return fmt.Errorf("the stored details of trace %s: %w", s.TraceID, err)
		}
	}
	s.Findings, s.Scores = append([]schema.Finding{}, s.details.Findings...), append([]schema.Score{}, s.details.Scores...)
	s.DurationMS = milliseconds(s.End.Sub(s.Start))
	s.derive()
	return nil
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
