package query

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"spanledger/internal/cases"
	"spanledger/internal/testdb"
	"spanledger/internal/testpipe"
	"spanledger/pipeline/importer"
	"spanledger/pipeline/intake"
	"spanledger/query/conversation"
	"spanledger/schema"
)

var updateTranscripts = flag.Bool("update-transcripts", false, "rewrite testdata/transcripts.txt")

// sampleOneIn thins the checks that take several statements a trace, and do not depend on its dialect.
const sampleOneIn = 7

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func allTime() Scope {
	return Scope{schema.DefaultProject, time.Unix(0, 0), time.Now().AddDate(1, 0, 0)}
}

func piped(t testing.TB, options Options) (*Reader, *testpipe.Pipe) {
	t.Helper()
	conn := testdb.Open(t)
	return New(conn, options), testpipe.Start(t, conn)
}

type caseTrace struct {
	name string
	*Trace
}

func TestEveryCase(t *testing.T) {
	reader, pipe := piped(t, Options{})
	var spans, logs [][]byte
	all := cases.All(t)
	for _, c := range all {
		spans, logs = append(spans, c.Spans...), append(logs, c.Logs...)
	}
	pipe.JSON(intake.Traces, spans...)
	pipe.JSON(intake.Logs, logs...)
	var traces []caseTrace
	for _, c := range all {
		for _, id := range slices.Sorted(maps.Keys(c.Traces)) {
			traces = append(traces, caseTrace{c.Name, must(reader.Trace(t.Context(), pipe.Project, must(schema.ParseTraceID(id)), TreeFull))})
		}
	}
	t.Run("reads as its transcript", func(t *testing.T) { checkTranscripts(t, traces) })
	t.Run("comes back from its export", func(t *testing.T) { checkExports(t, reader, pipe, traces) })
	t.Run("shows the same in one span as in the tree", func(t *testing.T) {
		for some := range slices.Chunk(traces, sampleOneIn) {
			checkLastCall(t, reader, some[0])
		}
	})
}

func checkTranscripts(t *testing.T, traces []caseTrace) {
	const path = "testdata/transcripts.txt"
	var got strings.Builder
	for _, trace := range traces {
		if !slices.ContainsFunc(trace.Tree, func(span *TreeSpan) bool { return span.Content != nil }) {
			continue
		}
		fmt.Fprintf(&got, "\n%s %.8s\n", trace.name, trace.TraceID)
		for _, span := range trace.Tree {
			if c := span.Content; c != nil {
				fmt.Fprintf(&got, "  %s%s\n", span.Kind, transcribe(c))
			}
		}
	}
	if *updateTranscripts {
		if err := os.WriteFile(path, []byte(got.String()), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	read := map[string]string{}
	for transcript := range strings.SplitSeq(strings.TrimSpace(got.String()), "\n\n") {
		title, lines, _ := strings.Cut(transcript, "\n")
		read[title] = lines
	}
	for transcript := range strings.SplitSeq(strings.TrimSpace(string(must(os.ReadFile(path)))), "\n\n") {
		if title, want, _ := strings.Cut(transcript, "\n"); read[title] != want {
			t.Errorf("%s reads\n%s\nnot\n%s\n-update-transcripts rewrites %s", title, read[title], want, path)
		}
	}
}

func transcribe(c *conversation.Content) (line string) {
	add := func(label, text string) {
		if text != "" {
			line += fmt.Sprintf(" %s=%.32s", label, strings.ReplaceAll(strings.Trim(fmt.Sprintf("%q", text), `"`), `\"`, "'"))
		}
	}
	say := func(messages []conversation.Message) {
		for _, message := range messages {
			for _, part := range message.Parts {
				add(strings.TrimSuffix(message.Role+"."+part.Type, ".text"), strings.TrimSpace(part.Tool+" "+part.MediaType+part.Text))
			}
		}
	}
	if c.Omitted > 0 {
		line = fmt.Sprintf(" (%d before)", c.Omitted)
	}
	if say(c.Input); len(c.Output) > 0 {
		line += " ->"
	}
	say(c.Output)
	add("arguments", c.Arguments)
	add("query", c.Query)
	add("result", c.Result)
	for _, document := range c.Documents {
		add("document", document.Text)
	}
	add("exception", c.Exception)
	return line
}

func checkExports(t *testing.T, reader *Reader, pipe *testpipe.Pipe, traces []caseTrace) {
	var file bytes.Buffer
	for _, trace := range traces {
		if err := must(reader.Export(t.Context(), pipe.Project, trace.TraceID)).Write(&file); err != nil {
			t.Fatal(err)
		}
	}
	report := must(importer.Importer{Sink: pipe, Project: "copy", Stdin: &file}.Import(t.Context(), importer.StandardInput))
	if !report.Clean() {
		t.Fatal(report.String())
	}
	copies, everything := map[schema.TraceID]Summary{}, allTime()
	everything.Project = "copy"
	for _, summary := range must(reader.Traces(t.Context(), TracesRequest{Scope: everything, Limit: MaxPageSize})).Traces {
		copies[summary.TraceID] = summary
	}
	for n, trace := range traces {
		if !reflect.DeepEqual(copies[trace.TraceID], trace.Summary) {
			t.Errorf("%s came back as\n%+v\nnot\n%+v", trace.name, copies[trace.TraceID], trace.Summary)
		}
		if n%sampleOneIn != 0 {
			continue
		}
		copied := must(reader.Trace(t.Context(), "copy", trace.TraceID, TreeFull))
		for i, span := range trace.Tree {
			if !reflect.DeepEqual(copied.Tree[i].SpanDetail, span.SpanDetail) {
				t.Errorf("%s: span %s came back as\n%.3000v\nnot\n%.3000v", trace.name, span.SpanID, copied.Tree[i].SpanDetail, span.SpanDetail)
			}
		}
	}
}

func checkLastCall(t *testing.T, reader *Reader, trace caseTrace) {
	for _, span := range slices.Backward(trace.Tree) {
		if !span.counts("llm") || span.Content == nil {
			continue
		}
		alone := must(reader.Span(t.Context(), schema.DefaultProject, trace.TraceID, span.SpanID)).Content
		if alone.OmitRepeated(); !reflect.DeepEqual(alone, span.Content) {
			t.Errorf("%s: span %s alone has%s\nnot%s", trace.name, span.SpanID, transcribe(alone), transcribe(span.Content))
		}
		return
	}
}
