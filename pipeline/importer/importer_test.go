package importer_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/zstd"
	metrics "go.opentelemetry.io/proto/otlp/metrics/v1"
	"golang.org/x/text/encoding/unicode"
	"google.golang.org/protobuf/proto"

	"spanledger/pipeline/importer"
	"spanledger/pipeline/intake/intaketest"
	"spanledger/pipeline/otlp"
)

func load(t *testing.T, from io.Reader) (importer.Report, intaketest.Seen) {
	t.Helper()
	var sink intaketest.Sink
	report, err := importer.Importer{Sink: &sink, Stdin: from}.Import(t.Context(), importer.StandardInput)
	if err != nil {
		t.Fatal(err)
	}
	return report, sink.Seen()
}

func each(requests []string, change func(string) string) (out []string) {
	for _, request := range requests {
		out = append(out, change(request))
	}
	return out
}

func pretty(text string) string {
	var out bytes.Buffer
	_ = json.Indent(&out, []byte(text), "", "  ")
	return out.String()
}

func prefixed(data string) string {
	return string(binary.BigEndian.AppendUint32(nil, uint32(len(data)))) + data
}

func gzipped(data string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(data))
	_ = w.Close()
	return out.String()
}

func zstandard(data string) string {
	w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	return string(w.EncodeAll([]byte(data), nil))
}

func binarySpan(n int) string { return string(intaketest.Traces(intaketest.Span(n, 0))) }

func TestEveryFormGivesTheSameResult(t *testing.T) {
	gauge, _ := proto.Marshal(&metrics.MetricsData{ResourceMetrics: []*metrics.ResourceMetrics{{ScopeMetrics: []*metrics.ScopeMetrics{{
		Metrics: []*metrics.Metric{{Name: "sixteen.letters.", Data: &metrics.Metric_Gauge{Gauge: &metrics.Gauge{}}}},
	}}}}})
	text := []string{intaketest.TracesJSON(0), intaketest.LogsJSON("a"), `{"resourceMetrics":[]}`, intaketest.TracesJSON(1)}
	binaries := []string{binarySpan(0), string(intaketest.Logs("a")), string(gauge), binarySpan(1)}
	lines := strings.Join(text, "\n") + "\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(lines)
	for name, file := range map[string]string{
		"lines":                lines,
		"Windows":              "\ufeff" + strings.Join(text, "\r\n\r\n"),
		"blank first line":     "\n" + lines,
		"UTF-16":               utf16,
		"files joined":         "\ufeff" + strings.Join(text, "\n\ufeff"),
		"concatenated":         strings.Join(text, ""),
		"pretty":               strings.Join(each(text, pretty), "\n"),
		"pretty, no indent":    strings.ReplaceAll(strings.Join(each(text, pretty), "\n"), "  ", ""),
		"list":                 pretty("[" + strings.Join(text, ",") + "]"),
		"signals in an object": strings.TrimSuffix(text[0], "}") + "," + text[1][1:] + text[2] + text[3],
		"gzip":                 gzipped(lines),
		"gzip members":         strings.Join(each(text, gzipped), ""),
		"zstd":                 zstandard(lines),
		"prefixed":             strings.Join(each(binaries, prefixed), ""),
		"prefixed, gzip":       gzipped(strings.Join(each(binaries, prefixed), "")),
		"prefixed zstd":        strings.Join(each(each(binaries, zstandard), prefixed), ""),
		"prefixed zstd JSON":   strings.Join(each(each(text, zstandard), prefixed), ""),
		"bare":                 strings.Join(binaries, ""),
	} {
		for _, from := range []io.Reader{strings.NewReader(file), iotest.OneByteReader(strings.NewReader(file))} {
			report, seen := load(t, from)
			const want = "Imported 2 spans and 1 log record from 1 file. Skipped 1 metrics request.\n"
			if report.String() != want || !report.Clean() || len(seen.Spans) != 2 || seen.Logs["a"] != 1 {
				t.Errorf("%s: %s", name, &report)
			}
		}
	}
}

func TestABadEntryCostsOnlyItself(t *testing.T) {
	for name, style := range map[string]func(string) string{"lines": strings.Clone, "pretty": pretty} {
		first, middle, last := style(intaketest.TracesJSON(0)), style(intaketest.TracesJSON(1)), style(intaketest.TracesJSON(2))
		bad := []string{"a log line", `{"other":1}`, strings.Replace(middle, `"name"`, `name"`, 1), strings.Replace(middle, `"0000`, `"zz`, 1)}
		for cut := 1; cut < len(middle); cut++ {
			bad = append(bad, middle[:cut])
		}
		line := int64(strings.Count(first, "\n") + 2)
		for _, entry := range bad {
			report, seen := load(t, strings.NewReader(first+"\n"+entry+"\n"+last))
			if report.Spans != 2 || seen.Spans["span 2"] != 1 || len(report.Problems) != 1 || report.Problems[0].Place.Number != line ||
				len(seen.Rejections) != 1 || seen.Rejections[0].Offset != line {
				t.Fatalf("%s, with %s: %s", name, entry, &report)
			}
		}
	}
}

func TestADamagedFileKeepsWhatCameBefore(t *testing.T) {
	first, second := intaketest.TracesJSON(0)+"\n", intaketest.TracesJSON(1)
	for want, file := range map[string]string{
		"line 2: the file is cut short":    gzipped(first) + gzipped(second)[:40],
		"request 2: the file is cut short": prefixed(binarySpan(0)) + prefixed(binarySpan(1))[:20],
		"not OTLP protobuf from here on":   binarySpan(0) + "text",
		"line 1: the request is larger":    `{"a":"` + strings.Repeat("x", otlp.MaxRequestBytes) + "\"}\n" + first,
	} {
		if report, _ := load(t, strings.NewReader(file)); report.Spans != 1 || len(report.Problems) != 1 || !strings.Contains(report.String(), want) {
			t.Errorf("%s: %s", want, &report)
		}
	}
}

func TestGivesUpOnAnotherKindOfFile(t *testing.T) {
	report, seen := load(t, strings.NewReader(strings.Repeat("a,b,c\n", 100_000)))
	if len(seen.Rejections) != 1000 || !strings.Contains(report.String(), "gave up") || len(report.Problems) > 51 {
		t.Errorf("%d rejections: %s", len(seen.Rejections), &report)
	}
}

func TestFilesProgressAndFailures(t *testing.T) {
	var paths []string
	for n, content := range []string{intaketest.TracesJSON(0), "", gzipped(intaketest.TracesJSON(1))} {
		paths = append(paths, filepath.Join(t.TempDir(), fmt.Sprint(n)))
		if err := os.WriteFile(paths[n], []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var sink intaketest.Sink
	var read, total int64
	i := importer.Importer{Sink: &sink, Project: "team", Progress: func(r, t int64) { read, total = r, t }}
	for _, wrong := range []string{paths[0] + "x", t.TempDir()} {
		if _, err := i.Import(t.Context(), append(slices.Clip(paths), wrong)...); err == nil || !strings.Contains(err.Error(), wrong) || read > 0 {
			t.Errorf("%s: %v, after %d bytes", wrong, err, read)
		}
	}
	if report, err := i.Import(t.Context(), paths...); err != nil || report.Files != 3 || sink.Seen().Projects["team"] != 2 || read != total || total == 0 {
		t.Errorf("%s, %v, %d of %d bytes", &report, err, read, total)
	}
	sink.Storage.Fail(context.DeadlineExceeded)
	if _, err := i.Import(t.Context(), paths...); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("with nothing durable: %v", err)
	}
}
