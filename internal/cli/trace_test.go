package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"

	"spanledger/api"
	"spanledger/internal/chtest"
	"spanledger/internal/testdb"
	"spanledger/internal/testpipe"
	"spanledger/query"
	"spanledger/schema"
)

func TestMain(m *testing.M) { chtest.Main(m) }

// searchRun is an agent that searches some times, and then answers.
func searchRun(id byte, searches int, agent, answer string) (spans []*schema.Span) {
	start := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	add := func(name string, attrs ...string) *schema.Span {
		at := start.Add(time.Duration(len(spans)) * time.Second).UnixNano()
		span := &schema.Span{
			TraceID: schema.TraceID{15: id}, SpanID: schema.SpanID{7: byte(len(spans) + 1)}, ParentID: schema.SpanID{7: byte(min(len(spans), 1))},
			Name: name, Start: at, End: at + 1e9,
		}
		attrs = append(attrs, "gen_ai.operation.name", strings.Fields(name)[0])
		for i := 0; i < len(attrs); i += 2 {
			span.Attrs = append(span.Attrs, schema.Attr{Key: attrs[i], Value: schema.String(attrs[i+1])})
		}
		spans = append(spans, span)
		return span
	}
	history := `{"role":"user","content":"Where is A-1?"}`
	chat := func(message string) *schema.Span {
		span := add("chat gpt-4o", "gen_ai.provider.name", "openai", "gen_ai.request.model", "gpt-4o",
			"gen_ai.input.messages", "["+history+"]", "gen_ai.output.messages", "["+message+"]")
		span.Attrs = append(span.Attrs, schema.Attr{Key: "gen_ai.usage.input_tokens", Value: schema.Int(400)})
		history += "," + message
		return span
	}
	root := add("invoke_agent "+agent, "gen_ai.agent.name", agent)
	for i := range searches {
		chat(fmt.Sprintf(`{"role":"assistant","parts":[{"type":"tool_call","id":"c%d","name":"search","arguments":{"q":"A-1"}}]}`, i))
		add("execute_tool search", "gen_ai.tool.name", "search", "gen_ai.tool.call.arguments", `{"q":"A-1"}`, "gen_ai.tool.call.result", "pending")
		history += fmt.Sprintf(`,{"role":"tool","parts":[{"type":"tool_call_response","id":"c%d","response":"pending"}]}`, i)
	}
	root.End = chat(`{"role":"assistant","content":"` + answer + `"}`).End
	return spans
}

func TestTraceDiffAndExport(t *testing.T) {
	conn := testdb.Open(t)
	pipe := testpipe.Start(t, conn)
	pipe.Spans(searchRun(1, 1, "support", "It is on its way.")...)
	pipe.Spans(searchRun(2, 60, "support", "I cannot tell.")...)
	pipe.Spans(searchRun(3, 1, "a\x1b[2J\u009b\u202e", `b\u001b]0;\u0007\r`)...)
	server := httptest.NewServer(api.New(api.Options{Reader: query.New(conn, query.Options{})}))
	defer server.Close()
	t.Setenv("SPANLEDGER_API", server.URL)
	run := func(args ...string) string {
		var out strings.Builder
		parser := kong.Must(&Spanledger{}, kong.BindFor(t.Context()), kong.BindFor[io.Writer](&out))
		command, err := parser.Parse(args)
		if err == nil {
			err = command.Run()
		}
		if err != nil {
			return "error: " + err.Error()
		}
		return out.String()
	}
	id := func(n byte) string { return schema.TraceID{15: n}.String() }

	if got := run("trace", id(1), "--messages"); got != healthyTrace {
		t.Errorf("the trace is\n%s", got)
	}
	if got := run("diff", id(1), id(2)); got != loopDiff {
		t.Errorf("the diff is\n%s", got)
	}
	for _, args := range [][]string{
		{"trace", id(3), "-m"}, {"diff", id(1), id(3)}, {"trace", id(3), "--json"}, {"diff", id(1), id(3), "--json"}, {"export", "trace", id(3)},
	} {
		got := run(args...)
		if strings.ContainsAny(got, "\x1b\u009b\u202e\a\r") || !strings.Contains(got, `\u202e`) {
			t.Errorf("%v prints %q", args, got)
		}
		if wantJSON := args[0] == "export" || args[len(args)-1] == "--json"; json.Valid([]byte(got)) != wantJSON {
			t.Errorf("%v prints %.100q", args, got)
		}
	}
	for want, args := range map[string][]string{
		"error: no agent run has this trace id": {"export", "trace", id(9)},
		id(9) + ": no agent run":                {"diff", id(1), id(9)},
		"32 hex digits":                         {"trace", "../metrics"},
	} {
		if got := run(args...); !strings.Contains(got, want) {
			t.Errorf("%v prints %q", args, got)
		}
	}
}

const healthyTrace = `00000000000000000000000000000001  invoke_agent support
2026-03-01T12:00:00Z, 4s, agent support
2 steps, 2 model calls, 1 tool call, 800 tokens, $0.002

span                   time     tokens          cost  name
0000000000000001         4s        800        $0.002  invoke_agent support  [agent]
0000000000000002         1s        400        $0.001  ├─ chat gpt-4o  [llm]  step 1
                                                      │     user: Where is A-1?
                                                      │     assistant calls: search {"q":"A-1"}
0000000000000003         1s                           ├─ execute_tool search  [tool]
                                                      │     arguments: {"q":"A-1"}
                                                      │     result: pending
0000000000000004         1s        400        $0.001  └─ chat gpt-4o  [llm]  step 2
                                                            tool: search pending
                                                            assistant: It is on its way.

Tokens and cost include the spans beneath.
`

const loopDiff = `a  00000000000000000000000000000001  invoke_agent support
b  00000000000000000000000000000002  invoke_agent support

                         a             b        change
steps                    2            61           +59
tool calls               1            60           +59
tool errors              0             0             0
tokens                 800         24400        +23600
cost                $0.002        $0.061       +$0.059
time                    4s          2m2s        +1m58s

2 same, 1 changed (~), 118 only in b (+), 0 only in a (-). The runs part at >.

       a    b
       1    1  llm gpt-4o → search
       1    1  tool search
> +         2  59 × llm gpt-4o → search  23600 tokens  $0.059
  +         2  59 × tool search
                 arguments {"q":"A-1"}
                 result    pending
  ~    2   61  llm gpt-4o
                 answer    a: It is on its way.
                           b: I cannot tell.
`
