package testrig

import (
	"context"
	"path/filepath"
)

// CollectorBinary returns the Collector of tools/collector, which takes minutes to build the first
// time. It has the otlp and kafka receivers; the batch processor; the kafka, clickhouse and file
// exporters; and the health_check extension.
func CollectorBinary(ctx context.Context) (string, error) {
	dir, err := cached(ctx, "collector", []string{"go.mod", "main.go"}, func(source, out string) error {
		return Run(ctx, source, "go", "build", "-ldflags=-s -w", "-o", filepath.Join(out, "collector"), ".")
	})
	return filepath.Join(dir, "collector"), err
}

// StartCollector runs the Collector in dir, with its own metrics off, and returns once it is healthy.
// Configs are merged in order; each is a file's path, or "yaml:" followed by YAML.
func StartCollector(ctx context.Context, dir string, configs ...string) (*Process, error) {
	binary, err := CollectorBinary(ctx)
	if err != nil {
		return nil, err
	}
	health, err := FreeAddrs(1)
	if err != nil {
		return nil, err
	}
	args := []string{
		"--set=extensions.health_check.endpoint=" + health[0],
		"--set=service.extensions=[health_check]",
		"--set=service.telemetry.metrics.level=none",
	}
	for _, config := range configs {
		args = append(args, "--config="+config)
	}
	p, err := Start(dir, nil, binary, args...)
	if err != nil {
		return nil, err
	}
	return p, p.Await(ctx, Answers("http://"+health[0]))
}
