// Package importer loads OTLP files, such as the Collector's file exporter writes, into a sink.
package importer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"spanledger/pipeline/intake"
	"spanledger/pipeline/otlp"
	"spanledger/schema"
)

// StandardInput is the path that stands for Importer.Stdin.
const StandardInput = "-"

const (
	// maxUnconfirmed bounds the receipts that are kept. It is above what a sink holds, so waiting costs no time.
	maxUnconfirmed = 1 << 18
	// giveUpAfter is how many unreadable requests, with no good one, show that a file is something else.
	giveUpAfter = 1000
)

var (
	errNotOTLP = errors.New(`not an OTLP request: it has no "resourceSpans" or "resourceLogs"`)
	errGaveUp  = errors.New("gave up on this file: its first 1,000 entries are not OTLP")
)

// Importer loads files. Importing one twice changes no number.
type Importer struct {
	Sink intake.Sink
	// Project owns what is imported; empty means the default project.
	Project string
	Stdin   io.Reader
	// Progress, if set, is told how many bytes of the files have been read. The total is -1 if one is a pipe.
	Progress func(read, total int64)
}

// Import loads the files in order, and returns once all that it accepted is durable. Bad data goes into the
// report; an error means that a file could not be opened, or that the sink failed.
func (i Importer) Import(ctx context.Context, paths ...string) (Report, error) {
	if i.Project == "" {
		i.Project = schema.DefaultProject
	}
	total, err := totalSize(paths)
	if err != nil {
		return Report{}, err
	}
	r := &run{Importer: i, total: total}
	for _, path := range paths {
		if err := r.importPath(ctx, path); err != nil {
			return r.report, err
		}
	}
	return r.report, r.confirm(ctx, len(r.unconfirmed))
}

// totalSize also finds a mistyped path before anything is imported.
func totalSize(paths []string) (int64, error) {
	var total int64
	known := true
	for _, path := range paths {
		if path == StandardInput {
			known = false
			continue
		}
		info, err := os.Stat(path)
		if err != nil {
			return 0, fmt.Errorf("cannot read %s: %w", path, errors.Unwrap(err))
		}
		if info.IsDir() {
			return 0, fmt.Errorf("%s is a directory: name the files in it", path)
		}
		total, known = total+info.Size(), known && info.Mode().IsRegular()
	}
	if !known {
		return -1, nil
	}
	return total, nil
}

// run is one call of Import.
type run struct {
	Importer
	report      Report
	transcoder  otlp.Transcoder
	unconfirmed []func(context.Context) error

	file        io.Reader
	name        string
	read, total int64
}

func (r *run) importPath(ctx context.Context, path string) error {
	r.file, r.name = r.Stdin, "stdin"
	if path != StandardInput {
		file, err := os.Open(path) //nolint:gosec // The user names the file.
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		r.file, r.name = file, path
	}
	r.report.Files++
	var good, bad int
	for e := range entries(r) {
		before := r.report.Unreadable
		if err := r.importEntry(ctx, e); err != nil {
			return err
		}
		if r.report.Unreadable == before {
			good++
		} else if bad++; bad == giveUpAfter && good == 0 {
			r.report.Problems = append(r.report.Problems, Problem{r.name, e.place, errGaveUp.Error()})
			break
		}
	}
	return nil
}

// Read reads the current file, and reports progress.
func (r *run) Read(p []byte) (int, error) {
	n, err := r.file.Read(p)
	if r.read += int64(n); r.Progress != nil {
		r.Progress(r.read, r.total)
	}
	return n, err
}

func (r *run) importEntry(ctx context.Context, e entry) error {
	if e.err != nil {
		return r.submit(ctx, e, intake.Traces)
	}
	contents := otlp.Sniff(e.data)
	if contents == otlp.HoldsMetrics {
		r.report.MetricsSkipped++
		return nil
	}
	// What is not recognised is read as traces, which finds out what is wrong with it.
	if contents&otlp.HoldsTraces != 0 || contents == 0 {
		if err := r.submit(ctx, r.protobuf(e, r.transcoder.Traces, contents), intake.Traces); err != nil {
			return err
		}
	}
	if contents&otlp.HoldsLogs != 0 {
		return r.submit(ctx, r.protobuf(e, r.transcoder.Logs, contents), intake.Logs)
	}
	return nil
}

func (r *run) protobuf(e entry, transcode func([]byte) ([]byte, error), contents otlp.Contents) entry {
	if !otlp.IsJSON(e.data) {
		return e
	}
	isEmptyRequest := string(e.data) == "{}"
	if e.data, e.err = transcode(e.data); e.err == nil && contents == 0 && !isEmptyRequest {
		e.err = errNotOTLP
	}
	return e
}

func (r *run) submit(ctx context.Context, e entry, signal intake.Signal) error {
	payload := intake.Payload{
		Project:     r.Project,
		Signal:      signal,
		Position:    schema.Position{Source: "import", Topic: r.name, Offset: e.place.Number},
		Undecodable: e.err,
	}
	if e.err == nil {
		payload.Data = e.data
	}
	receipt, err := r.Sink.Submit(ctx, payload)
	if err != nil {
		return fmt.Errorf("importing %s, %s: %w", r.name, e.place, err)
	}
	r.report.add(r.name, e.place, signal, receipt)
	if r.unconfirmed = append(r.unconfirmed, receipt.Wait); len(r.unconfirmed) == maxUnconfirmed {
		return r.confirm(ctx, maxUnconfirmed/4)
	}
	return nil
}

// confirm waits for the oldest receipts.
func (r *run) confirm(ctx context.Context, count int) error {
	for _, wait := range r.unconfirmed[:count] {
		if err := wait(ctx); err != nil {
			return fmt.Errorf("storing what was imported: %w", err)
		}
	}
	r.unconfirmed = r.unconfirmed[count:]
	return nil
}
