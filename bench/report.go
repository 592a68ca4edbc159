package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// table prints a Markdown table's title and header. Rows follow as they are measured.
func table(title string, columns ...string) {
	fmt.Printf("\n### %s\n\n", title)
	row(columns...)
	fmt.Println("|" + strings.Repeat("---|", len(columns)))
}

func row(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func thousands(n float64) string { return fmt.Sprintf("%.1fk", n/1000) }
func megabytes(n uint64) string  { return fmt.Sprintf("%d MB", n/1_000_000) }
func times(ratio float64) string { return fmt.Sprintf("%.2fx", ratio) }

func millis(d time.Duration) string {
	return fmt.Sprintf("%d ms", d.Round(time.Millisecond).Milliseconds())
}

type timings []time.Duration

// percentile is by nearest rank.
func (t timings) percentile(p float64) time.Duration {
	return slices.Sorted(slices.Values(t))[int(math.Ceil(p/100*float64(len(t))))-1]
}

// Slow work is repeated only until patience runs out, and at least fewestRuns times.
const (
	fewestRuns = 5
	patience   = 20 * time.Second
)

// repeat times some runs of work, after one that warms the caches of marks and of the file system.
func repeat(runs int, work func(run int) error) (took timings, err error) {
	first := time.Now()
	for run := range runs + 1 {
		began := time.Now()
		if err := work(run); err != nil {
			return nil, err
		}
		if took = append(took, time.Since(began)); run >= fewestRuns && time.Since(first) > patience {
			break
		}
	}
	return took[1:], nil
}
